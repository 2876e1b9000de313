import {accessSync, constants, existsSync, statSync} from 'node:fs';
import {delimiter, isAbsolute, join, resolve} from 'node:path';
import {type Found, firstLineOf} from './script.js';
import {findOnWindows} from './windows/program.js';

/**
 * Resolves a program before it is started: behind the tagging wrapper, a missing one would look like an exit.
 * Relative entries of the search path are passed over, since they would let the working folder supply the program.
 */
export function findProgram(bin: string, searchPath = ''): Found {
  if (process.platform === 'win32') return findOnWindows(bin, searchPath);
  const isPath = bin.includes('/');
  const folders = searchPath.split(delimiter).filter(folder => isAbsolute(folder));
  const candidates = isPath ? [resolve(bin)] : folders.map(folder => join(folder, bin));
  let problem: string | undefined;
  for (const path of candidates) {
    if (!existsSync(path)) continue;
    const flaw = flawOf(path);
    if (flaw === undefined) return {path};
    problem ??= `${path} ${flaw}`;
  }
  return {problem: problem ?? (isPath ? `${resolve(bin)} does not exist` : `"${bin}" was not found on PATH`)};
}

function flawOf(path: string): string | undefined {
  try {
    if (!statSync(path).isFile()) return 'is not a file';
    accessSync(path, constants.X_OK);
  } catch {
    return 'is not executable';
  }
  const interpreter = /^#! *(\/\S+\r?)/.exec(firstLineOf(path))?.[1];
  return interpreter && !existsSync(interpreter)
    ? `needs ${JSON.stringify(interpreter)}, which does not exist`
    : undefined;
}
