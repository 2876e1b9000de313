// The first two stand in the bridge too. A built-in provider imports only what a third party's can, and they are not exported.
import {dirname, isAbsolute, relative, sep} from 'node:path';

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** The folder itself first. */
export function foldersUpFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(parent)];
}

export const IS_WINDOWS = process.platform === 'win32';

/** For patterns, and for a path that a person will paste: every shell of Windows takes this form too. */
export function withSlashes(path: string): string {
  return path.replaceAll(sep, '/');
}
