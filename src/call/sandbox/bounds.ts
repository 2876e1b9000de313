// The one description of what a level below `full` allows. Each sandbox is given it: Codex's, Claude Code's and the bridge's own.
import {existsSync, realpathSync} from 'node:fs';
import {basename, dirname, join} from 'node:path';
import type {Setup} from '../../contract.js';
import {homeIn} from '../../home.js';
import type {PrivateFiles} from '../../process/platform.js';
import type {Bounds} from '../../process/sandbox.js';
import {entriesOf, gitSettingsOf, repositoryOf, settingsIn} from '../../request/agent-settings.js';
import {configFolder, isInside, stateDirOf, usualStateDir} from '../../request/folder.js';

/** Whoever reaches one of these can start a program outside the sandbox. */
const SYSTEM_SOCKETS = ['/var/run/docker.sock', '/run/containerd', '/run/podman', '/run/dbus', '/run/systemd/private'];
const USER_SOCKETS = ['bus', 'systemd', 'docker.sock', 'podman'];
const HOME_SOCKETS = ['.docker/run', '.docker/desktop', '.colima', '.orbstack/run', '.rd/docker.sock'];
/** What a commit in a copy has to write of the user's git folder. */
const SHARED_WITH_COPIES = ['objects', 'lfs', 'worktrees'];

export function boundsOf(setup: Setup, stateDir: string | undefined, files: PrivateFiles): Bounds {
  const {cwd, origin, addDirs = [], permissions, network = false} = setup;
  const folders = [cwd, ...addDirs];
  // An agent may have put a link in the place of one.
  const writable = permissions === 'read-only' ? [] : folders.filter(path => realPathOf(path) === path);
  const stateDirs = [usualStateDir(), stateDirOf(undefined)].filter(existsSync).concat(stateDir ?? []);
  const hidden = [...new Set(stateDirs.map(realPathOf))].filter(path => !folders.includes(path));
  const isOpen = (path: string): boolean => !hidden.some(folder => isInside(folder, path));
  const sockets = (): string[] => socketsOf(stateDirs, files).filter(isOpen);
  const {root = cwd, commonDir} = repositoryOf(cwd) ?? {};
  const shown = [hidden.includes(root) ? [] : root, ...folders, origin ?? [], commonDir ?? []].flat();
  return {writable, locked: lockedOf(setup, writable), hidden, sockets, shown: [...new Set(shown)], network};
}

/** The same, as a provider gets it. Without the network, the agents' own sandboxes refuse every socket. */
export function pathsOf({writable, locked, hidden, sockets, shown, network}: Bounds): Partial<Setup> {
  // Codex cannot show a part of a hidden folder, so what lies beside that part is hidden instead.
  const around = (path: string): string[] => {
    if (shown.includes(path)) return [];
    return shown.some(each => isInside(path, each)) ? entriesOf(path).flatMap(around) : [path];
  };
  const hiddenPaths = [...hidden.flatMap(around), ...(network ? sockets() : [])];
  return {writablePaths: writable, lockedPaths: locked, hiddenPaths};
}

/** Only those that exist: a sandbox would put an empty file in the place of a missing one. `guardSettings` sees to the others. */
function lockedOf({cwd, origin}: Setup, writable: string[]): string[] {
  if (writable.length === 0) return [];
  const {files, hookFolders} = gitSettingsOf(cwd);
  const {commonDir, gitDir} = repositoryOf(cwd) ?? {};
  const settings = [...writable.flatMap(settingsIn), ...files, ...hookFolders, configFolder()]
    .filter(existsSync)
    .map(realPathOf)
    .filter(path => !writable.includes(path) && writable.some(folder => isInside(folder, path)));
  if (commonDir === undefined) return [...new Set(settings)];
  // Claude Code's sandbox opens the git folder, so that its agent can commit.
  const isGranted = writable.some(folder => isInside(folder, commonDir) && folder !== cwd);
  const ofUser = origin && !isGranted ? [commonDir, join(commonDir, 'worktrees')].flatMap(entriesOf) : [];
  const ofGit = [
    ...settingsIn(commonDir).filter(existsSync),
    ...ofUser.filter(path => path !== gitDir && !SHARED_WITH_COPIES.includes(basename(path))),
  ];
  return [...new Set([...settings, ...ofGit])];
}

function socketsOf(stateDirs: string[], files: PrivateFiles): string[] {
  if (!files.areSocketsFiles) return [];
  const {XDG_RUNTIME_DIR: runtime, TMUX_TMPDIR: tmux = '/tmp'} = process.env;
  const others = [
    ...SYSTEM_SOCKETS,
    ...HOME_SOCKETS.map(name => join(homeIn(), name)),
    ...(runtime ? USER_SOCKETS.map(name => join(runtime, name)) : []),
    ...entriesOf(tmux).filter(path => /^tmux-\d+$/.test(basename(path))),
  ];
  return [...new Set([...stateDirs.map(files.socketFolder), ...others.filter(existsSync)].map(realPathOf))];
}

/** Of a socket too, and of a folder that is yet to be made. */
export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPathOf(dirname(path)), basename(path));
}
