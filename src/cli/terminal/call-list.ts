import {Latch, withStop} from '../../base/clock.js';
import type {CallSummary} from '../../index.js';
import type {System} from '../../process/system.js';
import {EXIT} from '../exit-codes.js';
import type {Output} from '../output.js';
import {callTable, totalLine} from './call-table.js';
import {erasing, unwrapped} from './screen.js';
import {Style} from './style.js';

const WATCH_MS = 500;

/** `none` is what to say when there are no calls. */
export type Listing = {look(): Promise<CallSummary[]>; none: string; isJson: boolean; system: System; out: Output};

export function printCalls(calls: CallSummary[], {system, out}: Listing): void {
  out.draw(`${callTable(calls, new Style(process.stdout), system.clock.date()).flat().join('\n')}\n`, process.stdout);
  for (const row of new Style(process.stderr).wrap(totalLine(calls))) out.error(row);
}

/** Redraws the list on a terminal. Elsewhere it prints it again whenever more than the time has changed. */
export async function watchCalls(listing: Listing): Promise<number> {
  const {look, none, isJson, system, out} = listing;
  const style = new Style(process.stdout);
  const left = new Latch();
  const stopListening = system.platform.onStopSignal(() => left.open());
  process.stdout.once('error', () => left.open());
  let shown: string[] = [];
  while (!left.isOpen) {
    const calls = await look();
    const isLive = style.isLive && !isJson;
    const now = isLive
      ? screenOf(calls, listing, style)
      : [JSON.stringify(calls.map(call => ({...call, durationMs: 0, silentMs: 0})))];
    if (now.join('\n') !== shown.join('\n')) {
      if (isLive) out.draw(`${erasing(shown.length)}${unwrapped(now.join('\n'))}\n`, process.stdout);
      else if (isJson) out.json(calls);
      else if (calls.length === 0) out.error(none);
      else printCalls(calls, listing);
    }
    shown = now;
    await left.unless(out.drained());
    await withStop(system.clock, {forMs: WATCH_MS}, over => left.unless(over.opened));
  }
  stopListening();
  return EXIT.ok;
}

/** No more rows than the terminal has, or they could not be erased. Unsettled calls come first, so that those are seen. */
function screenOf(calls: CallSummary[], {none, system}: Listing, style: Style): string[] {
  if (calls.length === 0) return [style.fit(none)];
  const ordered = calls.toSorted((a, b) => Number(a.state === 'settled') - Number(b.state === 'settled'));
  const rows: string[] = [];
  const groups = callTable(ordered, style, system.clock.date());
  const room = (process.stdout.rows || 24) - 3;
  while (groups[0] && rows.length + groups[0].length <= room) rows.push(...(groups.shift() ?? []));
  return [...rows, ...(groups.length > 0 ? [`and ${groups.length} more`] : []), style.fit(totalLine(calls))];
}
