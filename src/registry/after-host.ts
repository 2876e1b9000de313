// What a guardian does when its host has died.

import {sleep} from '../base/clock.js';
import type {EndRange} from '../log/settle.js';
import type {LeftBehind} from '../process/guardian.js';
import {endRange} from '../process/ladder.js';
import type {System} from '../process/system.js';
import {recoverAll} from './recovery.js';
import type {StoredCalls} from './stored-calls.js';

/** For a journal process that was only just starting when the host died. */
const LATE_ROWS_MS = 1000;

export async function cleanUpAfterHost(
  {guarded, since}: LeftBehind,
  system: System,
  callsIn: (stateDir: string) => StoredCalls,
): Promise<void> {
  const {clock} = system;
  // The ranges come first, since the journal may be locked or missing.
  const ranges = guarded.filter(each => 'teardownMs' in each);
  const endings = new Map(
    ranges.map(range => [range.token, endRange(range, {clock, from: since, ms: range.teardownMs}, system)]),
  );
  const endOnce: EndRange = (range, budget) => endings.get(range.token) ?? endRange(range, budget, system);

  async function settleCallsOf(socket: string, calls: StoredCalls): Promise<number> {
    const entries = (await calls.store.unsettled()).filter(({host}) => host.socket === socket);
    // The host may have been a thread, whose process lives on.
    return (await recoverAll(entries, calls, {fate: 'dead', endRange: endOnce})).length;
  }

  for (const {token: socket, stateDir} of guarded.filter(each => 'stateDir' in each)) {
    const calls = callsIn(stateDir);
    try {
      // A disk that blocks this process must not come between a range and its SIGKILL.
      await Promise.all(endings.values());
      if ((await settleCallsOf(socket, calls)) === 0) await sleep(clock, LATE_ROWS_MS);
      await settleCallsOf(socket, calls);
    } catch {
      // The next process to look settles them.
    }
    await calls.close();
  }
}
