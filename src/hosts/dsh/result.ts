import type {Outcome} from '../../settlement/outcome.js';
import {outcomeReply, type Reading, type Steps} from '../outcome-reply.js';
import {type SubagentResult, textOf} from './host.js';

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
