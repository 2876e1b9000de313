import type {StoredCalls} from '../remote/stored-calls.js';
import type {Recording} from '../replay/recording.js';
import {invalid} from '../settlement/errors.js';

/** A settled call of the journal, as a recording. */
export async function recordingOf(id: string, calls: StoredCalls): Promise<Recording> {
  const outcome = await calls.stateOf(await calls.entry(id));
  if ('state' in outcome) throw invalid(`The call "${id}" is still ${outcome.state}. Try again once it has settled.`);
  const [request, {facts}] = await Promise.all([calls.store.spec(id), calls.facts(id)]);
  if (!request || facts.length === 0) {
    throw invalid(
      `The journal holds no frames of "${id}": old ones are pruned. "subagent-bridge show" gives its outcome.`,
    );
  }
  return {request, facts, outcome};
}
