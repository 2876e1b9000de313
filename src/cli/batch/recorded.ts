// `show`, `follow`, `wait` and `cancel`, given the name of a batch.
import pMap from 'p-map';
import {Latch, withStop} from '../../base/clock.js';
import {invalid} from '../../base/errors.js';
import type {CallSummary, Calls} from '../../index.js';
import {createSystem} from '../../process/system.js';
import type {Given} from '../arguments.js';
import {printPending} from '../ending.js';
import {EXIT} from '../exit-codes.js';
import type {Output} from '../output.js';
import {outcomesOf, printBatch} from './report.js';
import {showBatch} from './table.js';
import {isOver, watchBatch} from './watch.js';

export async function followBatch(name: string, calls: Calls, flags: Given['flags'], out: Output): Promise<number> {
  const {clock, platform} = createSystem();
  const stop = new Latch();
  const stopListening = platform.onStopSignal(() => stop.open());
  const members = await showBatch({calls, name, clock, stop}, out).finally(stopListening);
  if (isOver(members)) return printBatch(name, await outcomesOf(members, calls), calls, flags, out);
  out.error('The batch goes on. "subagent-bridge cancel" would end it.');
  return EXIT.cancelled;
}

export async function waitForBatch(name: string, calls: Calls, flags: Given['flags'], out: Output): Promise<number> {
  if (flags.events) throw invalid('--events takes one call. "subagent-bridge list" shows the ids.');
  const {clock} = createSystem();
  const isAsking = (members: CallSummary[]): boolean => members.some(({pending}) => pending);
  const members = await withStop(clock, {forMs: flags.for as number | undefined}, stop =>
    watchBatch({calls, name, clock, stop}, isAsking),
  );
  if (isOver(members)) return printBatch(name, await outcomesOf(members, calls), calls, flags, out);
  if (flags.json) out.json(await pMap(members, ({id}) => calls.get(id), {concurrency: 16}));
  out.error(
    `The batch ${name} goes on: ${members.filter(({state}) => state === 'settled').length} of ${members.length} have ended.`,
  );
  for (const {id, pending = []} of members) for (const question of pending) await printPending(id, question, out);
  return EXIT.notNow;
}

export async function cancelBatch(name: string, calls: Calls, flags: Given['flags'], out: Output): Promise<number> {
  const members = await calls.batch(name);
  const unsettled = members.filter(({state}) => state !== 'settled');
  // Those that have not begun go first, the last of them first, or each would take the place of one that has just been cancelled.
  for (const hasBegun of [false, true]) {
    const some = unsettled.filter(({doing}) => (doing !== undefined) === hasBegun).toReversed();
    await pMap(some, ({id}) => calls.cancel(id), {concurrency: 64, stopOnError: false}).catch(({errors}) =>
      Promise.reject(errors[0]),
    );
  }
  const now = await calls.batch(name);
  if (!isOver(now)) return waitForBatch(name, calls, {...flags, for: 0}, out);
  const outcomes = await outcomesOf(now, calls);
  await printBatch(name, outcomes, calls, flags, out);
  return outcomes.some(({kind}) => kind === 'teardown-failure') ? EXIT.teardownFailure : EXIT.ok;
}
