// The wording of each verdict. The arbiter decides which one counts.
import {formatDuration} from '../base/duration.js';
import type {Fact} from './facts.js';
import type {FailureCode, OutcomeError, TimeoutReason, Verdict} from './outcome.js';

type FactOf<Type> = Extract<Fact, {type: Type}>;

const GONE = {exited: 'exited', 'closed-output': 'closed its output', 'closed-input': 'closed its input'};

const TIMED_OUT: Record<TimeoutReason, string> = {
  deadline: 'The deadline passed after',
  wait: 'The call has waited for all of --max-wait (`maxWaitMs`),',
  startup: 'The agent did not accept the turn within',
  stall: 'The agent made no progress for',
  'child-ceiling': 'One shell command has held the turn for',
};

export const COMPLETED: Verdict = {turn: 'completed'};

export function failure({code, message, reason, retryAt, cause}: OutcomeError<FailureCode>): Verdict {
  const more = {...(reason !== undefined && {reason}), ...(retryAt && {retryAt}), ...(cause && {cause})};
  return {turn: 'failed', error: {code, message, ...more}};
}

export function unreviewed(reviewer: string, cause: OutcomeError): OutcomeError<FailureCode> {
  const message = `The work was not reviewed, since ${reviewer} failed with ${cause.code}.`;
  return {code: 'REVIEW_FAILED', reason: 'unreviewed', message, cause};
}

export function spawnFailed({message}: FactOf<'spawn-failed'>): Verdict {
  return failure({code: 'SPAWN_FAILED', message});
}

export function agentGone({how}: FactOf<'gone'>): Verdict {
  return failure({code: 'AGENT_EXITED', message: `The agent ${GONE[how]} before it ended the turn.`});
}

export function keptRetrying({message, status}: FactOf<'retrying'>): Verdict {
  const words = `The agent kept retrying: ${message.replace(/\.$/, '')}.`;
  if (status === 401) return failure({code: 'AUTH_FAILED', message: words});
  if (status === 429) return failure({code: 'RATE_LIMITED', message: words});
  return failure({code: 'TURN_FAILED', reason: 'overloaded', message: words});
}

export function overBudget(message: string): Verdict {
  return failure({code: 'TURN_FAILED', reason: 'budget', message});
}

export function cancelled({message = 'The call was cancelled.', reason}: FactOf<'cancel'>): Verdict {
  return {turn: 'cancelled', error: {code: 'CANCELLED', message, ...(reason !== undefined && {reason})}};
}

export function timedOut({reason, afterMs, detail = '', evidence}: FactOf<'timer'>, doing: string): Verdict {
  const message = `${TIMED_OUT[reason]} ${formatDuration(afterMs)}; ${doing}.${detail}`;
  return {turn: 'timed-out', error: {code: 'TOOL_TIMEOUT', reason, message, ...(evidence && {evidence})}};
}

export function hostLost(doing: string): Verdict {
  return failure({code: 'HOST_LOST', message: `The host was lost; ${doing}.`});
}

export function unrecorded(cause: string): string {
  return `The call's changes are not known, since the second snapshot failed: ${cause.replace(/\.$/, '')}. "subagent-bridge diff" tries again.`;
}

export function invalidOutput(problem: string): Verdict {
  return failure({code: 'OUTPUT_INVALID', message: `The answer does not meet the schema: ${problem}.`});
}

/** Some agents end a turn in this way when their model could not be reached. Others have nothing to add. */
export function blankTurn(lastLines: string): string {
  return `The agent ended its turn with no answer and used no tool, so the task may not be done. Run the agent by itself to see why.${lastLines}`;
}

export const NO_ANSWER =
  'The agent used a tool and then ended its turn with no answer, so the task may not be done. Continue the call to ask for one.';

/** A repeated id may learn only after its verdict that it has merely waited. */
export function ofWaitAlone(verdict: Verdict): Verdict {
  if (verdict.turn !== 'timed-out' && verdict.turn !== 'cancelled') return verdict;
  const how = verdict.turn === 'cancelled' ? 'was cancelled' : 'has passed its deadline';
  const message = `This wait ${how}, and the call with this id goes on. Repeat the request to get its outcome.`;
  return {...verdict, error: {...verdict.error, message}} as Verdict;
}

export const STUCK = 'The agent has left the files as they were in an earlier round, so it was not asked again.';
