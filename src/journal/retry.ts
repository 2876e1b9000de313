import {PassingFailure} from '../settlement/errors.js';
import {type Clock, sleep} from '../time/clock.js';

const MAX_BACKOFF_MS = 40;

/** The one way in which work on a state directory is tried again: while it meets a lock, and `mayWait` allows. */
export async function whileLocked<T>(work: () => T | Promise<T>, clock: Clock, mayWait: () => boolean): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof PassingFailure) || !mayWait()) throw error;
      // The clock's last digits keep contenders from meeting again.
      await sleep(clock, Math.min(2 ** tries, MAX_BACKOFF_MS) * (0.5 + (clock.now() % 1)));
    }
  }
}
