// A batch while it runs: a line for each task that ends and, on a terminal, a table below those.
import type {CallSummary} from '../../index.js';
import type {Output} from '../output.js';
import {doingOf, stateOf} from '../terminal/call-table.js';
import {erasing, unwrapped} from '../terminal/screen.js';
import {shortId} from '../terminal/short-id.js';
import {Style} from '../terminal/style.js';
import {type Watching, watchBatch} from './watch.js';

export async function showBatch(watching: Watching, out: Output): Promise<CallSummary[]> {
  const style = new Style(process.stderr);
  const told = new Set<string>();
  let shown: string[] = [];
  const draw = (lines: string[], table: string[]): void => {
    if (lines.length === 0 && table.join('\n') === shown.join('\n')) return;
    const below = table.length > 0 ? `${unwrapped(table.join('\n'))}\n` : '';
    out.draw(`${shown.length > 0 ? erasing(shown.length) : ''}${lines.map(line => `${line}\n`).join('')}${below}`);
    shown = table;
  };
  const show = (members: CallSummary[]): Promise<void> => {
    const news = members.filter(({id, state}) => state === 'settled' && !told.has(id));
    for (const {id} of news) told.add(id);
    // The report counts those, which may be thousands.
    const lines = news.filter(({turn}) => turn !== 'cancelled').map(call => endedLine(call, style));
    draw(lines, style.isLive ? tableOf(watching.name, members, style) : []);
    return out.drained([process.stderr]);
  };
  return watchBatch(watching, show).finally(() => draw([], []));
}

export function taskOf({label, prompt}: CallSummary): string {
  return label ? `${label}: ${prompt}` : prompt;
}

function endedLine(call: CallSummary, style: Style): string {
  const line = `${call.ok ? '✓' : '✗'} ${shortId(call.id)}  ${stateOf(call)}  ${taskOf(call)}`;
  return style.paint(call.ok ? 'green' : 'red', style.fit(line));
}

/** No more rows than the terminal has, or they could not be erased. */
function tableOf(name: string, members: CallSummary[], style: Style): string[] {
  const counts = {landed: 0, ok: 0, failed: 0, running: 0, paused: 0, waiting: 0};
  for (const call of members) counts[kindOf(call)]++;
  const figures = Object.entries(counts).flatMap(([kind, count]) => (count > 0 ? `${count} ${kind}` : []));
  const active = members.filter(({doing}) => doing !== undefined);
  const rows = active.map(call => {
    const {id, pending} = call;
    const answer = pending ? ` (answer with "subagent-bridge follow ${shortId(id)}")` : '';
    return style.fit(`  ${shortId(id)}  ${style.fit(taskOf(call), 32).padEnd(32)}  ${doingOf(call)}${answer}`);
  });
  const room = Math.max(1, (process.stderr.rows || 24) - 3);
  const more = rows.length > room ? [`  and ${rows.length - room} more`] : [];
  return [style.paint('bold', style.fit([name, ...figures].join(' · '))), ...rows.slice(0, room), ...more];
}

function kindOf({
  ok,
  landed,
  state,
  pausedUntil,
}: CallSummary): 'landed' | 'ok' | 'failed' | 'running' | 'paused' | 'waiting' {
  if (state === 'settled') return ok ? (landed ? 'landed' : 'ok') : 'failed';
  return pausedUntil ? 'paused' : state === 'queued' ? 'waiting' : 'running';
}
