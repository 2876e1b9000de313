import {invalid} from '../base/errors.js';
import type {Outcome} from '../outcome/outcome.js';
import {endOrphanedAgents} from './kept-agents.js';
import {recoverAll} from './recovery.js';
import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

/** Recovery that a user asks for. Gives the outcomes of the calls that had no host, or the stored one of the call `id`. */
export async function recoverCalls(
  calls: StoredCalls,
  {id, force}: {id?: string; force?: boolean},
): Promise<Outcome[]> {
  if (force && id === undefined)
    throw invalid('--force (`force`) needs the id of a call. "subagent-bridge list" shows the ids.');
  await endOrphanedAgents(calls);
  const entries = id === undefined ? await calls.store.unsettled() : [await calls.entry(id)];
  const stored = id === undefined ? undefined : await calls.outcome(id);
  const outcomes = stored ? [stored] : await recoverAll(entries, calls, {force});
  if (force && outcomes.length === 0)
    throw invalid(`The host of ${id} is alive. End the call with "subagent-bridge cancel".`);
  if (force) await survivorsIn(calls, {forced: id});
  return outcomes;
}
