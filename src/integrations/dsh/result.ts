import {messageOf} from '../../base/errors.js';
import type {Outcome} from '../../outcome/outcome.js';
import type {Services} from '../tools/index.js';
import {outcomeReply, type Reading, type Steps} from '../tools/outcome-reply.js';
import {type SubagentResult, textOf} from './dsh-api.js';

/** It goes by the turn, so that an answer is still delivered when the teardown failed. */
export function resultOf(outcome: Outcome, steps: Steps, reading?: Reading): SubagentResult {
  const {text, isFirstPage} = outcomeReply(outcome, steps, reading);
  if (outcome.turn === 'completed' || !isFirstPage) return {stopReason: 'completed', output: [{type: 'text', text}]};
  // A background job of dsh shows only the diagnostic, so that holds everything.
  return {stopReason: outcome.turn === 'cancelled' ? 'aborted' : 'error', output: [], diagnostic: text};
}

/** For a tool, which fails by throwing. */
export function answerOf({stopReason, output, diagnostic}: SubagentResult): string {
  if (stopReason !== 'completed') throw new Error(diagnostic);
  return textOf(output);
}

/** The signal ends the wait alone. It rejects only for a page that the outcome does not have. */
export async function waitFor(
  {own, requests}: Services,
  id: string,
  signal: AbortSignal,
  reading?: Reading,
): Promise<SubagentResult> {
  const unfinished = (stopReason: 'aborted' | 'error', cause: string): SubagentResult => {
    return {stopReason, output: [], diagnostic: `${cause} subagent_wait gives what became of the call ${id}.`};
  };
  const found = await own.follow(id, {signal, untilAsked: true}).catch(messageOf);
  if (typeof found === 'string') return unfinished('error', found);
  if (!Array.isArray(found)) return resultOf(found, requests.stepsAfter(found), reading);
  return unfinished(
    'aborted',
    found.length > 0 ? "The agent is waiting for the user's approval." : 'The wait was stopped.',
  );
}
