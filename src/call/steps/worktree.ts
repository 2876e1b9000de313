import {existsSync} from 'node:fs';
import {join, relative} from 'node:path';
import type {Setup} from '../../contract.js';
import type {StoredCalls} from '../../remote/stored-calls.js';
import {checkAddedFolders, isGitDir} from '../../request/added-folders.js';
import {isInside} from '../../request/folder.js';
import {frozen} from '../../request/spec.js';
import {CallFailure, messageOf} from '../../settlement/errors.js';
import type {Step} from '../scope.js';

/** Runs the later steps in a copy of the repository, which is its conversation's if that has one. `settle` removes it, unless it holds work. */
export const worktree =
  ({workspaces}: StoredCalls): Step =>
  async (scope, next) => {
    const {call, spec} = scope;
    const {setup} = spec;
    if (scope.decided.isOpen) return;
    call.files = 'open';
    scope.note({type: 'queued', waitsFor: 'its worktree'});
    const settings = call.task.providers.flatMap(({projectFiles = []}) => projectFiles);
    const request = {cwd: setup.cwd, base: spec.base, settings, earlier: call.earlier.map(({id}) => id)};
    const made = await scope.until(workspaces.makeCopy(spec.id, request).catch(refuse));
    if (!made) return;
    call.commit = made.base;
    call.hasNewCopy = made.isNew;
    call.redirect = (await import('../../workspace/copy-environment.js')).redirectTo(made.copy, made.root);
    for (const message of made.warnings) call.warn(message);
    const inCopy = (folder: string): string => join(made.copy, relative(made.root, folder));
    const cwd = inCopy(setup.cwd);
    // One that the copy lacks, such as an ignored cache, stays the user's own.
    const moved = setup.addDirs?.map(folder =>
      isInside(made.root, folder) && !isGitDir(folder) && existsSync(inCopy(folder)) ? inCopy(folder) : folder,
    );
    // An added `.git` now also has to open the copy's own git folder.
    const there: Setup = {...setup, cwd, origin: setup.cwd, ...(moved && {addDirs: checkAddedFolders(moved, cwd)})};
    await next(scope.child(frozen({...spec, setup: there})));
  };

/** In a copy that was made again, puts back the work of the conversation's earlier calls. */
export const earlierWork =
  ({workspaces}: StoredCalls): Step =>
  async (scope, next) => {
    if (scope.call.hasNewCopy) await scope.until(workspaces.putBack(scope.spec.id).catch(refuse));
    await next();
  };

function refuse(error: unknown): never {
  throw new CallFailure('PREPARE_FAILED', `The worktree could not be made: ${messageOf(error)}.`, 'worktree');
}
