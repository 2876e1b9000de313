// A command in a copy must run the copy's code. The caller's search paths, and Python's editable installs, lead to the original.
import {existsSync, readdirSync, readFileSync} from 'node:fs';
import {delimiter, dirname, isAbsolute, join, relative} from 'node:path';
import {homeIn} from '../home.js';
import type {Environment} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import {futureFolder, isInside} from '../request/folder.js';
import {outsideAnyRepository} from './find-git.js';

const SEARCH_PATH = /^(?:\w*PATH|PERL5?LIB|RUBYLIB)$/i;

/** Gives the environment for a command in the copy, and the names of the variables that had led to the original. */
export type Redirect = (env: Environment) => {env: Environment; redirected: string[]};

/** Call it before the agent has changed the copy. */
export function redirectTo(copy: string, root: string): Redirect {
  const inCopy = (entry: string): string | undefined => {
    const real = isAbsolute(entry) && existsSync(entry) && realOf(entry);
    return real && isInside(root, real) && !isInside(copy, real) ? join(copy, relative(root, real)) : undefined;
  };
  // What the copy lacks from the start, such as an ignored `node_modules`, is still found in the original.
  const entries = Object.entries(process.env).flatMap(([name, value = '']) =>
    SEARCH_PATH.test(name) ? value.split(delimiter) : [],
  );
  const copied = new Set(entries.filter(entry => existsSync(inCopy(entry) ?? '')));
  let installs: string[] | undefined;
  return given => {
    installs ??= editableInstalls(process.env).flatMap(folder => inCopy(folder) ?? []);
    const env = outsideAnyRepository(given);
    const redirected = installs.length > 0 ? ['an editable install of Python'] : [];
    for (const [name, value = ''] of Object.entries(env).filter(([each]) => SEARCH_PATH.test(each))) {
      const moved = value
        .split(delimiter)
        .flatMap(entry => [inCopy(entry) ?? [], copied.has(entry) ? [] : entry].flat());
      if (moved.join(delimiter) === value) continue;
      env[name] = moved.join(delimiter);
      if (name.toUpperCase() !== 'PATH') redirected.push(name);
    }
    // It outranks what is installed.
    if (installs.length > 0)
      env.PYTHONPATH = [env.PYTHONPATH ?? [], ...installs].flat().filter(Boolean).join(delimiter);
    return {env, redirected};
  };
}

function realOf(entry: string): string {
  return join(futureFolder(dirname(entry)), relative(dirname(entry), entry));
}

/** The folders that they put on the search path, of the Pythons that a command is likely to use. */
function editableInstalls(env: Environment): string[] {
  const onPath = ['python3', 'python']
    .flatMap(name => findProgram(name, env.PATH).path ?? [])
    .map(path => dirname(dirname(path)));
  const prefixes = [env.VIRTUAL_ENV, env.CONDA_PREFIX, ...onPath, join(homeIn(env), '.local'), '/usr/local'].flatMap(
    each => each || [],
  );
  const below = (folder: string, pattern: RegExp): string[] => {
    try {
      return readdirSync(folder).flatMap(name => (pattern.test(name) ? join(folder, name) : []));
    } catch {
      return [];
    }
  };
  const libraries = [...new Set(prefixes)]
    .flatMap(prefix => below(prefix, /^lib$/i))
    .flatMap(lib => [lib, ...below(lib, /^python/)]);
  const sites = libraries.flatMap(folder => below(folder, /^(?:site|dist)-packages$/));
  return sites
    .flatMap(site => below(site, /\.pth$|^__editable__.*\.py$/))
    .flatMap(file => {
      const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
      const mapping = /^MAPPING\b.*/m.exec(text)?.[0].matchAll(/: '([^']+)'/g) ?? [];
      return file.endsWith('.pth') ? text.split(/\r?\n/) : [...mapping].map(([, path = '']) => dirname(path));
    });
}
