import {existsSync, readdirSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import type {AskedSetup, Setup} from '../contract.js';
import type {PrivateFiles} from '../process/platform.js';
import {isGitDir} from '../request/added-folders.js';
import {futureFolder, stateDirOf} from '../request/folder.js';

/** Whoever reaches one of these can start a program outside the sandbox. */
const SYSTEM_SOCKETS = ['/var/run/docker.sock', '/run/containerd', '/run/podman', '/run/dbus', '/run/systemd/private'];
const USER_SOCKETS = ['bus', 'systemd', 'docker.sock', 'podman'];

/** What a grant would open beside its purpose, and a provider therefore has to keep shut. */
export function offLimits(
  setup: AskedSetup,
  stateDir: string | undefined,
  files: PrivateFiles,
): Pick<Setup, 'lockedPaths' | 'hiddenPaths'> {
  const {permissions, network, addDirs, cwd} = setup;
  const opened = [cwd, ...(addDirs ?? [])];
  const lockedIn = (folder: string): string[] => {
    if (isGitDir(folder)) return settingsOfGit(folder);
    const dotGit = join(folder, '.git');
    return folder !== cwd && !opened.includes(dotGit) && existsSync(dotGit) ? [dotGit] : [];
  };
  return {
    ...(addDirs && permissions === 'workspace-write' && {lockedPaths: [...new Set(addDirs.flatMap(lockedIn))]}),
    ...(network && permissions !== 'full' && {hiddenPaths: socketsOf(stateDir, files)}),
  };
}

/** An empty file in the place of a missing `commondir` would break git, so the `guardGit` step sees to that one. */
function settingsOfGit(gitDir: string): string[] {
  const ofWorktree = (folder: string): string[] => ['commondir', 'config.worktree'].map(name => join(folder, name));
  if (existsSync(join(gitDir, 'commondir'))) return ofWorktree(gitDir);
  const worktrees = join(gitDir, 'worktrees');
  const linked = existsSync(worktrees) ? readdirSync(worktrees).map(name => join(worktrees, name)) : [];
  const own = ['hooks', 'config', 'config.worktree', 'modules'].map(name => join(gitDir, name));
  return [...own, ...linked.filter(isGitDir).flatMap(ofWorktree)];
}

function socketsOf(stateDir: string | undefined, files: PrivateFiles): string[] {
  // The usual state directory too, whose calls may have a higher level.
  const ours = [stateDirOf(undefined), stateDir ?? []].flat().map(folder => futureFolder(files.socketFolder(folder)));
  const runtime = process.env.XDG_RUNTIME_DIR;
  const others = [...SYSTEM_SOCKETS, ...(runtime ? USER_SOCKETS.map(name => join(runtime, name)) : [])];
  return [...new Set([...ours, ...others.filter(existsSync).map(path => realpathSync(path))])];
}
