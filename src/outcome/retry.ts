import type {Fact} from './facts.js';
import type {OutcomeError, Verdict} from './outcome.js';

const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;
/** With a fallback, this much of an agent's own retrying is enough. */
const MOST_OWN_RETRYING = {retries: 3, ms: 10_000};

type Failed = {isMendable: boolean; verdict: Verdict; sessionId: string | undefined; hasRunTool: boolean};

/** How the same agent would go on: in the session `resume`, or from the start. `undefined`: it must not. */
export function resumptionAfter(
  {isMendable, verdict: {error}, sessionId, hasRunTool}: Failed,
  canResume: boolean,
  wasRetry: boolean,
): {resume?: string} | undefined {
  if (!error) return undefined;
  const inSession = canResume && sessionId !== undefined ? {resume: sessionId} : undefined;
  if (isMendable) return inSession ?? {};
  // An agent that crashed early may not have saved the session that we then tried to continue.
  if (error.code === 'SESSION_NOT_FOUND') return wasRetry && !hasRunTool ? {} : undefined;
  if (!isPassing(error)) return undefined;
  // A crash can come between a tool's start and its report, so that session is continued too.
  if (inSession && (hasRunTool || error.code === 'AGENT_EXITED')) return inSession;
  return hasRunTool ? undefined : {};
}

/** Vendors change their sessions' files, and an agent has many ways to fail at one that it cannot use. */
export function mayBeOfSession({error}: Verdict): boolean {
  const isPlain = error?.code === 'TURN_FAILED' && error.reason === undefined;
  return isPlain || ['SESSION_NOT_FOUND', 'SESSION_BUSY', 'AGENT_EXITED', 'PROTOCOL_ERROR'].includes(error?.code ?? '');
}

function isPassing({code, reason}: OutcomeError): boolean {
  return code === 'AGENT_EXITED' || reason === 'overloaded' || (code === 'RATE_LIMITED' && reason !== 'quota');
}

/** Whether the fault is the agent's and not the task's, so that another agent may do better. */
export function cannotServe({error}: Verdict, wasRetry: boolean): boolean {
  if (!error) return false;
  if (error.code === 'SESSION_NOT_FOUND') return wasRetry;
  if (error.reason === 'connection') return true;
  return isPassing(error) || ['RATE_LIMITED', 'AUTH_FAILED', 'SPAWN_FAILED'].includes(error.code);
}

/** Follows the retries that an agent makes by itself, since its model was last heard. */
export class OwnRetries {
  #count = 0;
  #firstAt = 0;

  /** Gives whether they have gone on for too long to keep another agent waiting. */
  add(fact: Fact): boolean {
    const {type, at} = fact;
    if (type === 'text' || type === 'tool-start' || type === 'usage') this.#count = 0;
    if (type !== 'retrying') return false;
    if (this.#count++ === 0) this.#firstAt = at;
    return this.#count >= MOST_OWN_RETRYING.retries || at + (fact.waitMs ?? 0) - this.#firstAt >= MOST_OWN_RETRYING.ms;
  }
}

/** `jitter`, from 0 to 1, keeps calls that failed together from returning together. */
export function backoffAfter(attempt: number, jitter: number): number {
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), MAX_BACKOFF_MS) * (0.75 + jitter / 2));
}
