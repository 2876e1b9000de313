// What can be told without starting git, or loading the rest of this folder.
import {invalid} from '../base/errors.js';
import type {Environment} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import {foldersUpFrom, isRootOfRepository} from '../request/folder.js';
import type {Spec} from '../request/spec.js';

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

/** Refuses a call that cannot do without git, or without a repository, where it is plain to see that there is none. */
export function requireGit({worktree, land, review, reviewOf, setup: {cwd}}: Spec): void {
  if (!worktree && !review) return;
  const needsRepository = worktree || (reviewOf && reviewOf.call === undefined);
  const lack =
    needsRepository && !isInRepository(cwd) ? `${cwd} is not in a git repository` : findGit() === undefined && NO_GIT;
  if (!lack) return;
  if (reviewOf || !worktree) throw invalid(`There is no patch to review, since ${lack}.`);
  throw invalid(
    `There can be no worktree, since ${lack}. Leave out ${land ? '--land (`land`)' : '--worktree (`worktree`)'}.`,
  );
}
