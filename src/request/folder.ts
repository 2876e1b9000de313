import {existsSync, realpathSync, statSync} from 'node:fs';
import {basename, dirname, isAbsolute, join, relative, resolve, sep} from 'node:path';
import {errnoOf, invalid} from '../base/errors.js';
import {hasBadHome, homeIn, NO_HOME} from '../home.js';

/** An absolute path. An MCP client or a config file passes `~` as it is, since no shell comes between. */
export function pathOf(given: string, base = '.'): string {
  return resolve(
    base,
    given === '~' || given.startsWith('~/') || given.startsWith(`~${sep}`) ? homeIn() + given.slice(1) : given,
  );
}

/** Whether a program is given by its path, and not by a name to look for. */
export function isPath(bin: string): boolean {
  return basename(bin) !== bin;
}

/** Only the native call gives a name in the case that it has on the disk, and Windows' short names in full. */
export function realFolder(cwd: string): string {
  let problem = 'is not a folder';
  try {
    if (statSync(pathOf(cwd)).isDirectory()) return realpathSync.native(pathOf(cwd));
  } catch (error) {
    problem = errnoOf(error) === 'ENOENT' ? 'does not exist' : `cannot be opened (${errnoOf(error)})`;
  }
  throw invalid(`The working folder ${cwd} ${problem}. Create it, or pass another as --cwd (\`cwd\`).`);
}

/** The real path that a folder has, or will have once it is created. */
export function futureFolder(path: string): string {
  return existsSync(path) ? realFolder(path) : join(futureFolder(dirname(path)), basename(path));
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** The folder itself first. */
export function foldersUpFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(parent)];
}

/** An XDG base. A relative one is ignored: it would point into the working folder. */
export function xdgBase(variable: string, underHome: string, home = homeIn()): string {
  const base = process.env[variable] ?? '';
  return isAbsolute(base) ? base : join(home, underHome);
}

/** Whoever empties HOME wants no config. Calls are still recorded, in the account's home. */
export function configFolder(): string {
  return ownFolder('XDG_CONFIG_HOME', '.config', ['APPDATA', 'AppData/Roaming'], hasBadHome() ? NO_HOME : homeIn());
}

export function usualStateDir(): string {
  return ownFolder('XDG_STATE_HOME', '.local/state', ['LOCALAPPDATA', 'AppData/Local'], homeIn());
}

function ownFolder(variable: string, underHome: string, onWindows: [string, string], home: string): string {
  const isOfWindows = process.platform === 'win32' && !isAbsolute(process.env[variable] ?? '');
  return join(isOfWindows ? xdgBase(...onWindows, home) : xdgBase(variable, underHome, home), 'subagent-bridge');
}

export function stateDirOf(given: string | undefined): string {
  return pathOf(given ?? (process.env.SUBAGENT_BRIDGE_STATE_DIR || usualStateDir()));
}

/** Without those that are not there, such as a folder on another machine that shares the config file. */
export function realFolders(folders: readonly string[]): string[] {
  return folders.flatMap(folder => {
    try {
      return realpathSync.native(pathOf(folder));
    } catch {
      return [];
    }
  });
}

/** By real paths, so that a link in a trusted folder does not pass the trust on. */
export function isTrusted(trusted: readonly string[], cwd: string): boolean {
  return realFolders(trusted).some(folder => isInside(folder, futureFolder(pathOf(cwd))));
}

/** A sandbox may leave an empty `.git`. */
export function isRootOfRepository(folder: string): boolean {
  const dotGit = join(folder, '.git');
  const stats = existsSync(dotGit) ? statSync(dotGit) : undefined;
  return stats?.isFile() ? stats.size > 0 : existsSync(join(dotGit, 'HEAD'));
}

/** Of the repository that holds the folder, or else the folder itself. */
export function rootOf(folder: string): string {
  return foldersUpFrom(folder).find(isRootOfRepository) ?? folder;
}
