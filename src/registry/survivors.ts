import {within} from '../base/clock.js';
import {reachOf} from '../process/host.js';
import type {Survivors} from '../store/entry.js';
import type {Wait} from './journal-client.js';
import {isLongOverdue} from './recovery.js';
import type {StoredCalls} from './stored-calls.js';

const LOOK_MS = 1000;

/**
 * Looks again, with no signal, at each range that was not confirmed empty. Gives those that still count. One that cannot
 * be seen from here stops counting once its call is long overdue, or is the `forced` one.
 */
export async function survivorsIn(
  calls: StoredCalls,
  {forced, until}: {forced?: string} & Wait = {},
): Promise<Survivors[]> {
  const {clock, platform} = calls.system;
  const isOver = async (survivors: Survivors): Promise<boolean> => {
    const reach = reachOf(survivors.host, platform);
    if (reach === 'unknown') return survivors.id === forced || isLongOverdue(survivors, calls);
    if (reach === 'rebooted') return true;
    const seen = await within(clock, LOOK_MS, platform.rangeOf(survivors.range).look());
    return seen?.members.length === 0 && seen.doubt === undefined;
  };
  const lookAt = async (survivors: Survivors): Promise<Survivors[]> => {
    if (!(await isOver(survivors))) return [survivors];
    const forgotten = calls.waiting({lockMs: forced ? undefined : 0}).forgetSurvivors(survivors.range.token);
    // If the journal is busy, the next look finds it over again.
    await (forced ? forgotten : forgotten.catch(() => {}));
    return [];
  };
  return (await Promise.all((await calls.waiting({lockMs: LOOK_MS, until}).survivors()).map(lookAt))).flat();
}
