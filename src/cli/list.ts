import {invalid} from '../base/errors.js';
import {excerpt} from '../base/text.js';
import {USUAL_LIST_LIMIT} from '../base/usual.js';
import type {CallSummary, Calls} from '../index.js';
import {createSystem} from '../process/system.js';
import {count} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {inert} from './output.js';
import {openState, STATE_DIR_FLAG} from './state.js';
import {localTime} from './timeline.js';

/** Scripts read this table, so it never changes. */
const HEADINGS = ['ID', 'STARTED', 'STATE', 'PROVIDER', 'FOLDER', 'LABEL', 'PROMPT'];

export const command: CliCommand = {
  usage: 'list [batch] [options]',
  about: `Lists the newest calls and every unsettled one, newest first. Calls whose host has died are settled first.
On a terminal, and with any of the first five flags, it shows what each is doing and what it cost.
With the name of a batch, it lists the newest call of each of its tasks.`,
  words: [0, 1],
  flags: [
    {flag: 'running', help: 'only the calls that have not ended'},
    {flag: 'unlanded', help: 'only those whose worktree holds work that was neither applied nor landed'},
    {flag: 'here', help: 'only those of this folder'},
    {flag: 'watch', help: 'keep it up to date, until Ctrl-C'},
    {flag: 'long', help: 'all columns, also in a pipe'},
    {flag: 'limit', kind: count(1), default: USUAL_LIST_LIMIT, help: 'how many calls'},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [batch], flags}, out) {
    const stored = openState(flags);
    const limit = (flags.limit as number | undefined) ?? USUAL_LIST_LIMIT;
    const filter = {
      running: flags.running === true,
      unlanded: flags.unlanded === true,
      folder: flags.here ? '.' : undefined,
    };
    const look = (): Promise<CallSummary[]> =>
      batch === undefined ? stored.list({limit, ...filter}) : tasksOf(batch, filter, stored);
    const none = `No calls are ${filter.running ? 'running' : filter.unlanded ? 'unlanded' : 'recorded'} ${flags.here ? 'here' : `in ${stored.stateDir}`}.`;
    const listing = {look, none, isJson: flags.json === true, system: createSystem(), out};
    if (flags.watch) return (await import('./terminal/call-list.js')).watchCalls(listing);
    const calls = await look();
    const isLong = process.stdout.isTTY || flags.long || flags.running || flags.unlanded || flags.here;
    if (flags.json) out.json(calls);
    else if (calls.length === 0) out.error(none);
    else if (isLong) (await import('./terminal/call-list.js')).printCalls(calls, listing);
    else out.text(tableOf(calls.map(cellsOf)));
    if (!flags.json && !filter.running && !batch && calls.length >= limit)
      out.error('There may be older calls. Raise --limit to see them.');
    return EXIT.ok;
  },
};

async function tasksOf(
  batch: string,
  filter: {running: boolean; unlanded: boolean; folder?: string},
  calls: Calls,
): Promise<CallSummary[]> {
  const members = await calls.batch(batch);
  if (members.length === 0)
    throw invalid(`There is no batch "${batch}" in ${calls.stateDir}. "subagent-bridge list" shows all calls.`);
  if (!Object.values(filter).some(Boolean)) return members;
  const fitting = new Set((await calls.list({...filter, limit: Number.MAX_SAFE_INTEGER})).map(({id}) => id));
  return members.filter(({id}) => fitting.has(id));
}

function cellsOf({
  id,
  startedAt,
  provider,
  cwd,
  name,
  batch,
  label = name ?? batch ?? '-',
  prompt,
  ...call
}: CallSummary): string[] {
  const shown = call.code ?? call.turn ?? `${call.state}${call.elsewhere ? ' elsewhere' : ''}`;
  const cells = [id, localTime(Date.parse(startedAt)), shown, provider, cwd, excerpt(label, 30), excerpt(prompt, 60)];
  return cells.map(cell => inert(cell).replaceAll('\n', ' '));
}

function tableOf(calls: string[][]): string {
  const rows = [HEADINGS, ...calls];
  const widths = HEADINGS.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const padded = rows.map(row => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  return padded.map(row => `${row.join('  ').trimEnd()}\n`).join('');
}
