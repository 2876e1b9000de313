// What can be told without starting git, so that a call outside a repository pays for nothing.
import {existsSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {findProgram} from '../process/program.js';
import {foldersUpFrom} from '../request/folder.js';

export function findGit(): string | undefined {
  return findProgram('git', process.env.PATH).path;
}

/** Why this folder can have no snapshot and no worktree, if that is plain to see. */
export function whyNoGitAt(folder: string): string | undefined {
  // A sandbox may leave an empty `.git`.
  const isRoot = (each: string): boolean => {
    const stats = existsSync(join(each, '.git')) ? statSync(join(each, '.git')) : undefined;
    return stats !== undefined && (stats.isFile() ? stats.size > 0 : existsSync(join(each, '.git', 'HEAD')));
  };
  if (!foldersUpFrom(folder).some(isRoot)) return `${folder} is not in a git repository`;
  return findGit() === undefined ? 'git was not found on PATH' : undefined;
}
