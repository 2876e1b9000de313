import type {StoredCalls} from '../../remote/stored-calls.js';
import {checkAddedFolders} from '../../request/added-folders.js';
import {frozen} from '../../request/spec.js';
import {CallFailure, messageOf} from '../../settlement/errors.js';
import type {Step} from '../scope.js';

/** Runs the later steps in a copy of the repository. `settle` removes it, unless it holds work. */
export const worktree =
  ({ledger}: StoredCalls): Step =>
  async (scope, next) => {
    const {call, spec} = scope;
    const {setup} = spec;
    if (scope.decided.isOpen) return;
    call.account = 'open';
    scope.note({type: 'queued', waitsFor: 'its worktree'});
    const refuse = (error: unknown): never => {
      throw new CallFailure('PREPARE_FAILED', `The worktree could not be made: ${messageOf(error)}.`, 'worktree');
    };
    const made = await scope.until(ledger.makeWorktree(spec.id, setup.cwd, spec.base).catch(refuse));
    if (!made) return;
    for (const message of made.warnings) call.warn(message);
    const {cwd} = made;
    // An added `.git` now also has to open the copy's own git folder.
    const addDirs = setup.addDirs && {addDirs: checkAddedFolders(setup.addDirs, cwd)};
    await next(scope.child(frozen({...spec, setup: {...setup, cwd, ...addDirs}})));
  };
