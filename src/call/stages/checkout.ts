import {existsSync} from 'node:fs';
import {join, relative} from 'node:path';
import {CallFailure, messageOf} from '../../base/errors.js';
import type {Setup} from '../../contract.js';
import {checkAddedFolders, isGitDir} from '../../request/added-folders.js';
import {isInside} from '../../request/folder.js';
import type {Extras} from '../../workspace/copy.js';
import type {Copy} from '../../workspace/opening.js';
import type {LocalCall} from '../local-call.js';
import type {Scope} from '../scope.js';
import {goOnFrom} from '../turn/go-on.js';
import type {Stage} from './stage.js';

/** Makes a copy of the repository, or takes over the conversation's. The call's end removes it, unless it holds work. */
export const checkout: Stage = {
  isWanted: spec => spec.worktree === true,

  async run(scope) {
    const {call, spec} = scope;
    const {setup} = spec;
    call.snapshots?.noteCopy();
    scope.note({type: 'queued', waitsFor: 'its worktree'});
    const {earlier = [], takenUp} = call.conversation.value ?? {};
    const landsEarlierWork = spec.land === true && spec.continuation?.takesUp !== undefined;
    const isFork = setup.fork && spec.continuation !== undefined;
    const request = {...extrasOf(call), base: spec.base, earlier, onto: spec.onto, landsEarlierWork, isFork};
    const made = await scope.until(call.stored.workspaces.makeCopy(spec.id, request).catch(refuse));
    if (!made) return;
    if ('commit' in made) {
      if (takenUp) await goOnFrom(scope, {...takenUp, past: {...takenUp.past, hasCompleted: true}});
      return scope.note({type: 'landed', ...made});
    }
    const {redirectTo} = await import('../../workspace/copy-environment.js');
    const {base, isNew, carries, lacks, copy, root} = made;
    for (const message of made.warnings) call.warn(message);
    call.copy.open({base, isNew, carries, lacks, redirect: redirectTo(copy, root), folders: foldersIn(made, setup)});
  },
};

export function extrasOf({task: {spec, providers, reviewers}}: LocalCall): Extras {
  const settings = [...providers, ...reviewers].flatMap(({projectFiles = []}) => projectFiles);
  return {cwd: spec.setup.cwd, settings, clonesDependencies: spec.prepare === undefined && !spec.reviewOf};
}

/** A copy that was made again gets the work of the conversation's earlier calls only after `prepare`, which must not run it. */
export async function putBackEarlierWork(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  if (call.copy.value?.isNew && call.conversation.isOpen && scope.log.history.stage.attempt.number === 1)
    await scope.until(call.stored.workspaces.putBack(spec.id).catch(refuse));
}

function foldersIn({copy, root}: Copy, setup: Setup): Partial<Setup> {
  const inCopy = (folder: string): string => join(copy, relative(root, folder));
  const cwd = inCopy(setup.cwd);
  // One that the copy lacks, such as an ignored cache, stays the user's own.
  const moved = setup.addDirs?.map(folder =>
    isInside(root, folder) && !isGitDir(folder) && existsSync(inCopy(folder)) ? inCopy(folder) : folder,
  );
  // An added `.git` now also has to open the copy's own git folder.
  return {cwd, origin: setup.cwd, ...(moved && {addDirs: checkAddedFolders(moved, cwd)})};
}

function refuse(error: unknown): never {
  throw new CallFailure('PREPARE_FAILED', `The worktree could not be made: ${messageOf(error)}.`, 'worktree');
}
