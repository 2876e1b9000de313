import {existsSync} from 'node:fs';
import {join, relative} from 'node:path';
import {CallFailure, messageOf} from '../../base/errors.js';
import type {Setup} from '../../contract.js';
import {checkAddedFolders, isGitDir} from '../../request/added-folders.js';
import {isInside} from '../../request/folder.js';
import type {Copy} from '../../workspace/opening.js';
import type {Scope} from '../scope.js';
import type {Stage} from './stage.js';

/** Makes a copy of the repository, or takes over the conversation's. The call's end removes it, unless it holds work. */
export const checkout: Stage = {
  isWanted: spec => spec.worktree === true,

  async run(scope) {
    const {call, spec} = scope;
    const {setup} = spec;
    call.snapshots?.noteCopy();
    scope.note({type: 'queued', waitsFor: 'its worktree'});
    const settings = call.task.providers.flatMap(({projectFiles = []}) => projectFiles);
    const request = {cwd: setup.cwd, base: spec.base, settings, earlier: call.conversation.value?.earlier ?? []};
    const made = await scope.until(call.stored.workspaces.makeCopy(spec.id, request).catch(refuse));
    if (!made) return;
    const {redirectTo} = await import('../../workspace/copy-environment.js');
    const {base, isNew, copy, root} = made;
    for (const message of made.warnings) call.warn(message);
    call.copy.open({base, isNew, redirect: redirectTo(copy, root), folders: foldersIn(made, setup)});
  },
};

/** A copy that was made again gets the work of the conversation's earlier calls only after `prepare`, which must not run it. */
export async function putBackEarlierWork(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  if (call.copy.value?.isNew && spec.continuation && scope.log.history.stage.attempt.number === 1)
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
