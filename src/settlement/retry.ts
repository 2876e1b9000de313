import type {Verdict} from './outcome.js';

const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;

/** What the attempts so far have left behind. */
export type Past = {sessionId: string | undefined; hasRunTool: boolean; canResume: boolean};

/** How the next attempt would begin: in the session `resume`, or from the start. `undefined`: it must not. */
export function retryAfter(
  {error}: Verdict,
  {sessionId, hasRunTool, canResume}: Past,
  wasRetry: boolean,
): {resume?: string} | undefined {
  if (!error) return undefined;
  // An agent that crashed early may not have saved the session that we then tried to continue.
  if (error.code === 'SESSION_NOT_FOUND') return wasRetry && !hasRunTool ? {} : undefined;
  const isCrash = error.code === 'AGENT_EXITED';
  const isPassing =
    isCrash || error.reason === 'overloaded' || (error.code === 'RATE_LIMITED' && error.reason !== 'quota');
  if (!isPassing) return undefined;
  // A crash can come between a tool's start and its report, so that session is continued too.
  if (canResume && sessionId !== undefined && (hasRunTool || isCrash)) return {resume: sessionId};
  return hasRunTool ? undefined : {};
}

/** `jitter`, from 0 to 1, keeps calls that failed together from returning together. */
export function backoffAfter(attempt: number, jitter: number): number {
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), MAX_BACKOFF_MS) * (0.75 + jitter / 2));
}
