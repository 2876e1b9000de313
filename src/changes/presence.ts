// What can be told without starting git, so that a call outside a repository pays for nothing.
import {existsSync, statSync} from 'node:fs';
import {join} from 'node:path';
import type {Environment} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import {foldersUpFrom} from '../request/folder.js';

/** In a git hook, these would point every command at that hook's repository. */
const OF_ONE_REPOSITORY =
  /^GIT_(?:DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|\w*OBJECT_DIRECTOR\w+|\w+_PATHSPECS|DIFF_OPTS|EXTERNAL_DIFF)$/;

export function outsideAnyRepository(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !OF_ONE_REPOSITORY.test(name)));
}

/** A sandbox may leave an empty `.git`. */
export function isRootOfRepository(folder: string): boolean {
  const dotGit = join(folder, '.git');
  const stats = existsSync(dotGit) ? statSync(dotGit) : undefined;
  return stats?.isFile() ? stats.size > 0 : existsSync(join(dotGit, 'HEAD'));
}

export function findGit(): string | undefined {
  return findProgram('git', process.env.PATH).path;
}

/** Why this folder can have no snapshot and no worktree, if that is plain to see. */
export function whyNoGitAt(folder: string): string | undefined {
  if (!foldersUpFrom(folder).some(isRootOfRepository)) return `${folder} is not in a git repository`;
  return findGit() === undefined ? 'git was not found on PATH' : undefined;
}
