// A usage limit is waited out by Temporal's own timer for the next attempt, so that it holds no worker.
import type {Outcome} from '../../index.js';
import {isUsageLimit, type Pause, pauseAfter} from '../../outcome/pause.js';

/** Of a call: the time in all its pauses so far, and the last of them. */
export type Waited = {ms: number; pause: Pause};

const ITSELF = {call: '', token: ''};

/** None if the call has met no limit, or its reset is beyond `maxWaitMs`. `now` is by the server's clock. */
export function waitedAfter(
  {error, kind}: Outcome,
  before: Waited | undefined,
  maxWaitMs: number,
  now: number,
): Waited | undefined {
  const limit = [error, error?.cause].find(isUsageLimit);
  if (!limit || kind !== 'result') return undefined;
  const pause = pauseAfter(
    before && {...before.pause, tester: ITSELF},
    {type: 'limit', by: ITSELF, retryAt: limit.retryAt},
    now,
  ) as Pause;
  const ms = (before?.ms ?? 0) + pause.until - now;
  return ms <= maxWaitMs ? {ms, pause} : undefined;
}
