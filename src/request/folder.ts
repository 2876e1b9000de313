import {existsSync, realpathSync, statSync} from 'node:fs';
import {basename, dirname, join} from 'node:path';
import {errnoOf, invalid} from '../settlement/errors.js';

export function realFolder(cwd: string): string {
  let problem = 'is not a folder';
  try {
    if (statSync(cwd).isDirectory()) return realpathSync(cwd);
  } catch (error) {
    problem = errnoOf(error) === 'ENOENT' ? 'does not exist' : `cannot be opened (${errnoOf(error)})`;
  }
  throw invalid(`The working folder ${cwd} ${problem}. Create it, or pass another as --cwd (\`cwd\`).`);
}

/** The real path that a folder has, or will have once it is created. */
export function futureFolder(path: string): string {
  return existsSync(path) ? realFolder(path) : join(futureFolder(dirname(path)), basename(path));
}
