import type {Archive} from '../journal/archive.js';
import type {Recording} from '../replay/recording.js';
import {invalid} from '../settlement/errors.js';

/** A settled call of the journal, as a recording. */
export async function recordingOf(id: string, archive: Archive): Promise<Recording> {
  const outcome = await archive.get(id);
  if (!outcome) throw archive.unknownId(id);
  if ('state' in outcome) throw invalid(`The call "${id}" is still ${outcome.state}. Try again once it has settled.`);
  const {request, facts} = await archive.journal.use(store => ({request: store.request(id), facts: store.facts(id)}));
  if (!request || facts.length === 0) {
    throw invalid(
      `The journal holds no frames of "${id}": old ones are pruned. "subagent-bridge show" gives its outcome.`,
    );
  }
  const {provider, protocol, prompt, setup} = request;
  return {request: {provider, protocol, prompt, setup}, facts, outcome};
}
