// Finds what to start, so that cmd.exe never comes between: it would read an argument's & or % as its own.
import {readFileSync, statSync} from 'node:fs';
import {basename, delimiter, dirname, extname, isAbsolute, join, resolve} from 'node:path';
import type {Invocation} from '../platform.js';
import {type Found, firstLineOf} from '../script.js';

const NATIVE = ['.com', '.exe'];
const BATCH = ['.bat', '.cmd'];
const MAX_SHIMS = 4;
const BATCH_FIX =
  "is a batch file, but no package manager's shim, and cmd.exe would take parts of its arguments for commands. Give the program that it starts";

export function systemProgram(name: string): string {
  return join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);
}

/** A name is tried with each ending of `PATHEXT`. Of a package manager's shim, this gives the program behind it. */
export function findOnWindows(bin: string, searchPath: string): Found {
  const isPath = basename(bin) !== bin;
  // An entry may stand in quotes. A relative one would let the working folder supply the program.
  const folders = searchPath
    .split(delimiter)
    .map(folder => folder.replaceAll('"', ''))
    .filter(isAbsolute);
  const known = (process.env.PATHEXT || '.COM;.EXE;.BAT;.CMD').toLowerCase().split(';');
  const endings = known.filter(ending => [...NATIVE, ...BATCH].includes(ending));
  // Beside each shim, npm puts a script without an ending for Git Bash.
  const names = [...(endingOf(bin) ? [''] : []), ...endings, ...(isPath ? [''] : [])];
  const stems = isPath ? [resolve(bin)] : folders.map(folder => join(folder, bin));
  const path = stems.flatMap(stem => names.map(ending => stem + ending)).find(isFile);
  if (path === undefined)
    return {problem: isPath ? `${resolve(bin)} does not exist, or is not a file` : `"${bin}" was not found on PATH`};
  try {
    return behindShims(path, MAX_SHIMS);
  } catch {
    return {problem: `${path} cannot be read`};
  }
}

/** Windows runs no script by itself. */
export function startable(invocation: Invocation): Invocation {
  const {file, args} = invocation;
  if (NATIVE.includes(endingOf(file))) return invocation;
  const interpreter = interpreterOf(file);
  if (!interpreter) throw new Error('it is neither a program nor a script for Node');
  return {...invocation, file: interpreter.file, args: [...interpreter.args, file, ...args]};
}

function behindShims(path: string, shimsLeft: number): Found {
  if (NATIVE.includes(endingOf(path))) return {path};
  if (!BATCH.includes(endingOf(path)))
    return interpreterOf(path) ? {path} : {problem: `${path} is neither a program nor a script for Node`};
  const target = shimsLeft > 0 ? targetOf(readFileSync(path, 'utf8')) : undefined;
  if (target === undefined) return {problem: `${path} ${BATCH_FIX}`};
  const behind = resolve(dirname(path), target);
  return isFile(behind)
    ? behindShims(behind, shimsLeft - 1)
    : {problem: `${path} starts ${behind}, which does not exist`};
}

/** The file to which a shim of npm, pnpm or Yarn passes all its arguments, from the shim's folder. */
function targetOf(shim: string): string | undefined {
  const word = /"([^"\r\n]+)" +%\*\s*$/m.exec(shim)?.[1] ?? '';
  // npm's own two shims name it in a variable.
  const variable = /^%(\w+)%$/.exec(word)?.[1];
  const path = variable ? new RegExp(`^SET "${variable}=([^"]+)"`, 'im').exec(shim)?.[1] : word;
  return /^%(?:~dp0|dp0%)\\?([^%]+)$/.exec(path ?? '')?.[1];
}

/** Node, with the flags of the script's `#!` line. */
function interpreterOf(script: string): Pick<Invocation, 'file' | 'args'> | undefined {
  const line = firstLineOf(script);
  const flags = /^#!.*?[/ ]node((?: +-\S+)*)\s*$/.exec(line)?.[1];
  if (flags === undefined && (line.startsWith('#!') || !/^\.[cm]?js$/.test(endingOf(script)))) return undefined;
  const {path} = findOnWindows('node.exe', process.env.PATH ?? '');
  return {file: path ?? process.execPath, args: flags?.match(/\S+/g) ?? []};
}

function endingOf(path: string): string {
  return extname(path).toLowerCase();
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
