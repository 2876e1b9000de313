import {type Clock, type Latch, withStop} from '../../base/clock.js';
import type {CallSummary, Calls} from '../../index.js';

const LOOK_MS = 250;
/** A look at thousands of calls takes long, and the looks are to take no more than this share of a processor. */
const MOST_BUSY = 0.05;

export type Watching = {calls: Calls; name: string; clock: Clock; stop: Latch<unknown>};

export function isOver(members: CallSummary[]): boolean {
  return members.every(({state}) => state === 'settled');
}

/** Looks at a batch until it is over, `stop` opens, or `onLook` gives true. Gives what it saw last. */
export async function watchBatch(
  {calls, name, clock, stop}: Watching,
  onLook: (members: CallSummary[]) => unknown,
): Promise<CallSummary[]> {
  for (;;) {
    const began = clock.now();
    const members = await calls.batch(name);
    const forMs = Math.max(LOOK_MS, (clock.now() - began) / MOST_BUSY);
    if ((await stop.unless(Promise.resolve(onLook(members)))) === true || isOver(members) || stop.isOpen)
      return members;
    await withStop(clock, {forMs}, over => stop.unless(over.opened));
  }
}
