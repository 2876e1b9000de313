// What can be told without starting git, or loading the rest of this folder.
import type {Environment} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import {foldersUpFrom, isRootOfRepository} from '../request/folder.js';

/** In a git hook, these would point every command at that hook's repository. */
const OF_ONE_REPOSITORY =
  /^GIT_(?:DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|\w*OBJECT_DIRECTOR\w+|\w+_PATHSPECS|DIFF_OPTS|EXTERNAL_DIFF)$/;

export function outsideAnyRepository(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !OF_ONE_REPOSITORY.test(name)));
}

export function findGit(): string | undefined {
  return findProgram('git', process.env.PATH).path;
}

export function isInRepository(folder: string): boolean {
  return foldersUpFrom(folder).some(isRootOfRepository);
}

export const NO_GIT = 'git was not found on PATH';

/** Why this folder can have no copy, if that is plain to see. */
export function whyNoCopyOf(folder: string): string | undefined {
  if (!isInRepository(folder)) return `${folder} is not in a git repository`;
  return findGit() === undefined ? NO_GIT : undefined;
}
