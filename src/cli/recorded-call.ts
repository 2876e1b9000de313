import {invalid} from '../base/errors.js';
import type {CallRecord, CallSummary, Calls} from '../index.js';
import type {Recording} from '../replay/recording.js';

/** A call that was found a moment ago, with its own line of `list`. */
export async function recordOf(id: string, calls: Calls): Promise<CallRecord & {summary: CallSummary}> {
  const record = await calls.inspect(id);
  const summary = record?.conversation.find(each => each.id === id);
  if (!record || !summary) throw invalid(`The call ${id} has been pruned.`);
  return {...record, summary};
}

/** A settled call of the journal, as a recording. */
export async function recordingOf(id: string, calls: Calls): Promise<Recording> {
  const state = await calls.get(id);
  if (state && 'state' in state)
    throw invalid(`The call "${id}" is still ${state.state}. Try again once it has settled.`);
  const recording = await calls.recording(id);
  if (recording.facts.length === 0) {
    throw invalid(
      `The journal holds no frames of "${id}": old ones are pruned. "subagent-bridge show" gives its outcome.`,
    );
  }
  // It is of this release, whose forms the command knows.
  return recording as Recording;
}
