// From a call's id to the workspace that has its patch.

import {BridgeError, invalid} from '../base/errors.js';
import {closeAfterwards} from './closing.js';
import {isOnBranch} from './landing/land.js';
import {wholePatch} from './patch.js';
import {repositoryAt} from './repository.js';
import {type Context, Workspace} from './workspace.js';

/** The last call that has this one's work in its copy, and a record of it. */
export async function holderOf(id: string, {records}: Context): Promise<string> {
  const own = await records.of(id);
  if (!own?.copy) return id;
  const recorded = (await records.inWorkspace(own.workspace)).filter(each => each.closedAt !== null && !each.failure);
  return recorded.findLast(({seq, firstSeq}) => firstSeq <= own.seq && own.seq <= seq)?.callId ?? id;
}

/** `why` says why the call may have no record. */
export async function withPatch(id: string, why: string, context: Context): Promise<Workspace> {
  const failures = await closeAfterwards(id, context);
  const workspace = await Workspace.of(id, context);
  if (workspace?.record.isExpired)
    throw invalid(`The patch of the call ${id} has expired, 30 days after it was made, applied or undone.`);
  if (workspace?.hasPatch) return workspace;
  if (failures.length > 0) throw new BridgeError('FILES_UNAVAILABLE', failures.join(' '));
  throw invalid(workspace?.record.failure ?? `The call ${id} has no patch, since ${why}.`);
}

/** Of the copy that these calls share, if there is one. An older release did not store it, so its work belongs where it started. */
export async function branchOf(ids: string[], context: Context): Promise<string | undefined> {
  const last = (await Promise.all(ids.map(id => context.records.of(id)))).findLast(record => record?.copy);
  if (!last || last.branch !== null) return last?.branch ?? undefined;
  const start = wholePatch(await context.records.stepsOf(last.seq)).heads?.before.commit;
  const branch = (await repositoryAt(context.git, last.root)).head.branch?.replace('refs/heads/', '');
  return start && branch && (await isOnBranch(start, branch, context.git.in(last.root))) ? branch : '';
}
