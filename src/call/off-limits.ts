import {existsSync, readdirSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import type {AskedSetup, Setup} from '../contract.js';
import type {PrivateFiles} from '../process/platform.js';
import {isGitDir} from '../request/added-folders.js';
import {futureFolder, stateDirOf, usualStateDir} from '../request/folder.js';
import {homeIn} from '../request/home.js';
import type {Spec} from '../request/spec.js';

/** Whoever reaches one of these can start a program outside the sandbox. */
const SYSTEM_SOCKETS = ['/var/run/docker.sock', '/run/containerd', '/run/podman', '/run/dbus', '/run/systemd/private'];
const USER_SOCKETS = ['bus', 'systemd', 'docker.sock', 'podman'];
const HOME_SOCKETS = ['.docker/run', '.docker/desktop', '.colima', '.orbstack/run', '.rd/docker.sock'];
/** Git or an agent runs what these hold, unasked, when it works in their folder. */
const FOLDER_SETTINGS =
  '.git .husky .githooks .agents .claude .codex .gemini .qwen .opencode opencode.json opencode.jsonc .mcp.json'.split(
    ' ',
  );
/** Git runs what these hold or lead to. */
const GIT_SETTINGS = ['hooks', 'config', 'config.worktree', 'commondir', 'modules'];

/** What a grant would open beside its purpose, and a provider therefore has to keep shut. */
export function offLimits(
  {setup, approvals}: Spec,
  stateDir: string | undefined,
  files: PrivateFiles,
): Pick<Setup, 'lockedPaths' | 'hiddenPaths' | 'controlSockets'> {
  const {permissions, network, addDirs} = setup;
  return {
    ...(addDirs && permissions === 'workspace-write' && {lockedPaths: lockedPathsOf(setup)}),
    ...(network && permissions !== 'full' && {hiddenPaths: socketsOf(stateDir, files)}),
    ...(approvals === 'ask' && stateDir && {controlSockets: realPathOf(files.socketFolder(stateDir))}),
  };
}

/** Only those that exist: a sandbox would put an empty file in the place of a missing one. `guardFolders` sees to the others. */
export function lockedPathsOf({cwd, addDirs = []}: AskedSetup): string[] {
  const lockedIn = (folder: string): string[] => {
    if (isGitDir(folder)) return settingsOfGit(folder);
    const dotGit = join(folder, '.git');
    return folder === cwd || addDirs.includes(dotGit) ? [] : [dotGit];
  };
  return [...new Set(addDirs.flatMap(lockedIn))].filter(existsSync);
}

function settingsOfGit(gitDir: string): string[] {
  const worktrees = join(gitDir, 'worktrees');
  const folders = [gitDir, ...namesIn(worktrees).map(name => join(worktrees, name))];
  return folders.flatMap(folder => GIT_SETTINGS.map(name => join(folder, name)));
}

/** Also those that are missing. */
export function settingsIn(folder: string): string[] {
  return FOLDER_SETTINGS.map(name => join(folder, name));
}

/** The usual ones too, whose calls may have a higher level. */
export function stateDirsOf(stateDir: string | undefined): string[] {
  return [...new Set([usualStateDir(), stateDirOf(undefined), stateDir ?? []].flat().map(realPathOf))];
}

export function socketsOf(stateDir: string | undefined, files: PrivateFiles): string[] {
  if (!files.areSocketsFiles) return [];
  const {XDG_RUNTIME_DIR: runtime, TMUX_TMPDIR: tmux = '/tmp'} = process.env;
  const others = [
    ...SYSTEM_SOCKETS,
    ...HOME_SOCKETS.map(name => join(homeIn(), name)),
    ...(runtime ? USER_SOCKETS.map(name => join(runtime, name)) : []),
    ...namesIn(tmux).flatMap(name => (/^tmux-\d+$/.test(name) ? join(tmux, name) : [])),
  ];
  const paths = [...stateDirsOf(stateDir).map(files.socketFolder), ...others.filter(existsSync)];
  return [...new Set(paths.map(realPathOf))];
}

/** Of a socket too, and of a folder that is yet to be made. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : futureFolder(path);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
