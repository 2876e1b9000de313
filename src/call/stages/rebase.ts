import {CallFailure, messageOf} from '../../base/errors.js';
import {asData} from '../../wire/data.js';
import type {Refusal} from '../../workspace/landing/refusal.js';
import type {Scope} from '../scope.js';
import {extrasOf} from './checkout.js';
import {endRound} from './end-round.js';
import type {Stage} from './stage.js';

/** Moves the copy onto the tip of the branch. The bridge runs git, never the agent. */
export const rebase: Stage = {
  isWanted: spec => spec.land === true,

  async run(scope) {
    const {call, spec, log} = scope;
    await endRound(scope);
    if (scope.decided.isOpen) return;
    const rebasing = call.stored.workspaces.rebase(spec.id, {
      ...extrasOf(call),
      branch: spec.onto ?? '',
      hasCheck: spec.check !== undefined,
      toldOfConflictAt: log.history.task.toldOfConflictAt,
      isOfModel: spec.metadata?.bridge_startedBy !== undefined,
    });
    const result = await resultOf(scope, rebasing);
    if (!result) return;
    const {hasMoved, ...fact} = result;
    if (hasMoved) call.snapshots?.noteRebase();
    scope.note(fact);
  },

  feedback({task: {conflict}}) {
    const section = (heading: string, paths: string[] = []): string[] =>
      paths.length === 0 ? [] : [`${heading}\n${asData(paths.join('\n'), 'git')}`];
    return [
      "Your work on this task is now on the branch's newest commit, and conflicts with what others have changed. Resolve that by editing the files, so that both their changes and yours hold. Do not commit, merge or rebase. The work is then checked and reviewed again.",
      ...section('These have conflict markers, all of which must go:', conflict?.marked),
      ...section(
        "These could not be merged line by line. A binary file now has the branch's version, and one that a side has deleted or moved has the other side's. Make each as it should be, or delete it:",
        conflict?.unmarked,
      ),
    ].join('\n\n');
  },
};

/** Of a landing's work with git. It throws if that was refused or has failed, and gives nothing after a verdict. */
export async function resultOf<Result extends {type: string}>(
  scope: Scope,
  work: Promise<Result | Refusal>,
): Promise<Exclude<Result, Refusal> | undefined> {
  const fail = (error: unknown): never => {
    throw new CallFailure('LAND_FAILED', `The landing failed: ${messageOf(error).replace(/\.$/, '')}.`, 'git');
  };
  const result = await scope.until(work.catch(fail));
  if (result?.type !== 'refused') return result as Exclude<Result, Refusal> | undefined;
  const {message, reason} = result as Refusal;
  throw new CallFailure('LAND_FAILED', `${message} The branch has not moved.`, reason);
}
