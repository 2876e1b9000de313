// How an agent's usage limit pauses the calls that may wait. Pure. All times are dates, which go on while a machine sleeps.
import type {OutcomeError} from './outcome.js';

const FIRST_BACKOFF_MS = 5000;
const MAX_BACKOFF_MS = 15 * 60_000;

/** One user of an agent: a call, or one of its reviewers. */
export type Asker = {call: string; token: string};

export type Pause = {
  since: number;
  /** From then on one call may test whether the limit is gone. */
  until: number;
  /** `until` is the reset that the agent has reported. Otherwise it ends the last of that many `backoffs`. */
  isReported: boolean;
  backoffs: number;
  tester?: Asker;
};

/** `test` asks for the test, `served` and `limit` are what a model has answered, and `left` is a tester that never found out. */
export type PauseChange = {type: 'test' | 'served' | 'limit' | 'left'; by: Asker; retryAt?: string};

export function isUsageLimit(error: OutcomeError | undefined): boolean {
  return error?.code === 'RATE_LIMITED' && error.reason === 'quota';
}

/** None means that the agent is free. */
export function pauseAfter(pause: Pause | undefined, change: PauseChange, now: number): Pause | undefined {
  const {type, by, retryAt} = change;
  const isTester = pause?.tester?.token === by.token;
  if (type === 'test') return pause && !pause.tester && now >= pause.until ? {...pause, tester: by} : pause;
  if (type === 'served') return isTester ? undefined : pause;
  if (type === 'left') return pause && isTester ? {...pause, tester: undefined} : pause;
  const resetAt = Date.parse(retryAt ?? '');
  if (resetAt > now) return {since: now, until: resetAt, isReported: true, backoffs: 0};
  // Calls that were under way together meet one limit.
  if (pause && !isTester && (pause.tester || now < pause.until)) return pause;
  const backoffs = pause && now - pause.until < MAX_BACKOFF_MS ? pause.backoffs : 0;
  const until = now + Math.min(FIRST_BACKOFF_MS * 3 ** backoffs, MAX_BACKOFF_MS);
  return {since: now, until, isReported: false, backoffs: backoffs + 1};
}

/** When the agent may be tried: at the earliest `now`. */
export function freeAt(pause: Pause | undefined, now: number): number {
  return Math.max(now, pause?.until ?? now);
}
