// What a guardian runs when its host has died.
import type {EndRange} from '../log/settle.js';
import {endRange} from '../process/ladder.js';
import {createSystem} from '../process/system.js';
import {recoverAll} from '../remote/recovery.js';
import {StoredCalls} from '../remote/stored-calls.js';
import {sleep} from '../time/clock.js';

/** For a journal process that was only just starting when the host died. */
const LATE_ROWS_MS = 1000;

const system = createSystem();
const {guarded, since} = await system.platform.leftToGuardian();

// The ranges come first, since the journal may be locked or missing.
const ranges = guarded.filter(each => 'teardownMs' in each);
const endings = new Map(
  ranges.map(range => [range.token, endRange(range, {clock: system.clock, from: since, ms: range.teardownMs}, system)]),
);
const endOnce: EndRange = (range, budget) => endings.get(range.token) ?? endRange(range, budget, system);

async function settleCallsOf(socket: string, calls: StoredCalls): Promise<number> {
  const entries = (await calls.store.unsettled()).filter(({host}) => host.socket === socket);
  // The host may have been a thread, whose process lives on.
  return (await recoverAll(entries, calls, {fate: 'dead', endRange: endOnce})).length;
}

for (const {token: socket, stateDir} of guarded.filter(each => 'stateDir' in each)) {
  const calls = new StoredCalls(stateDir, system);
  try {
    // A disk that blocks this process must not come between a range and its SIGKILL.
    await Promise.all(endings.values());
    if ((await settleCallsOf(socket, calls)) === 0) await sleep(system.clock, LATE_ROWS_MS);
    await settleCallsOf(socket, calls);
  } catch {
    // The next process to look settles them.
  }
  await calls.close();
}
