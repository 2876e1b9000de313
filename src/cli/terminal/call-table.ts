import {sep} from 'node:path';
import {homeIn} from '../../home.js';
import type {CallSummary} from '../../index.js';
import {changedInBrief} from '../../integrations/changes-text.js';
import {totalOf} from '../../outcome/spending.js';
import {localTime} from '../timeline.js';
import {dollars, seconds, tokensOf} from './figures.js';
import {shortId} from './short-id.js';
import {type Colour, type Style, widthOf} from './style.js';

const GAP = '  ';
/** With less room, a call's task has a row of its own. */
const TASK_WIDTH = 24;
const MAX_CELL_WIDTH = 24;

type Column = {heading: string; cells: string[]; width: number};

/** The first to go where there is no room. */
const SPARE = ['FOLDER', 'STARTED', 'AGENT', 'TOKENS', 'CHANGES'];

/** A heading, and then the rows of each call. */
export function callTable(calls: CallSummary[], style: Style, now: number): string[][] {
  const isTerminal = Number.isFinite(style.width);
  const today = localTime(now).slice(0, 10);
  const started = (time: string): string => (time.startsWith(today) ? time.slice(11, 16) : time.slice(5, 16));
  const folderOf = (cwd: string): string => {
    const path = (cwd + sep).startsWith(homeIn() + sep) ? `~${cwd.slice(homeIn().length)}` : cwd;
    return path.length > MAX_CELL_WIDTH ? `…${path.slice(1 - MAX_CELL_WIDTH)}` : path;
  };
  const cellOf: Record<string, (call: CallSummary) => string | undefined> = {
    ID: ({id}) => (isTerminal ? shortId(id) : id),
    STARTED: ({startedAt}) => started(localTime(Date.parse(startedAt))),
    STATE: stateOf,
    AGENT: ({provider}) => provider,
    TIME: ({durationMs}) => (durationMs === undefined ? undefined : seconds(durationMs)),
    TOKENS: ({usage}) => usage && tokensOf(usage),
    COST: ({usage}) => (usage?.costUsd === undefined ? undefined : dollars(usage.costUsd)),
    CHANGES: ({changed}) => (changed?.files ? changedInBrief(changed) : undefined),
    FOLDER: ({cwd}) => (isTerminal ? folderOf(cwd) : cwd),
  };
  let columns = Object.entries(cellOf).flatMap(([heading, of]): Column[] => {
    const cells = calls.map(call => style.fit(of(call) ?? '-', isTerminal ? MAX_CELL_WIDTH : undefined));
    const width = cells.reduce((most, cell) => Math.max(most, widthOf(cell)), heading.length);
    return isTerminal && cells.every(cell => cell === '-') ? [] : [{heading, cells, width}];
  });
  const room = (): number => style.width - columns.reduce((sum, {width}) => sum + width + GAP.length, 0);
  for (const [index, spare] of SPARE.entries()) {
    // The first two give way to the task, and the others only to each other.
    if (room() < (index < 2 ? TASK_WIDTH : -GAP.length)) columns = columns.filter(({heading}) => heading !== spare);
  }
  const hasTask = room() >= TASK_WIDTH;
  const rowOf = (cell: (column: Column) => string, task: string): string => {
    const padded = columns.map(column => cell(column) + ' '.repeat(column.width - widthOf(cell(column))));
    return style.fit([...padded, hasTask ? task : ''].join(GAP).trimEnd());
  };
  const rowsOf = (call: CallSummary, index: number): string[] => {
    const {continues, label = call.name ?? call.batch, prompt, pausedUntil, silentMs = 0} = call;
    const doing = doingOf(call);
    const task = `${continues ? '↳ ' : ''}${label ? `${label}: ` : ''}${prompt}`;
    const below = [
      !hasTask && task,
      doing && `${silentMs >= 1000 && !pausedUntil ? `silent ${seconds(silentMs)} · ` : ''}${doing}`,
    ];
    const row = style.paint(
      colourOf(call),
      rowOf(({cells}) => cells[index] ?? '', task),
    );
    return [row, ...below.flatMap(text => (text ? style.paint('dim', style.fit(GAP + text)) : []))];
  };
  return [
    [
      style.paint(
        'bold',
        rowOf(({heading}) => heading, 'TASK'),
      ),
    ],
    ...calls.map(rowsOf),
  ];
}

export function totalLine(calls: CallSummary[]): string {
  const running = calls.filter(({state}) => state !== 'settled').length;
  const count = `${calls.length} ${calls.length === 1 ? 'call' : 'calls'}`;
  return [count, ...(running > 0 ? [`${running} running`] : []), ...spendingOf(calls)].join(' · ');
}

export function spendingOf(calls: Pick<CallSummary, 'usage'>[]): string[] {
  const usages = calls.flatMap(({usage}) => usage ?? []);
  const usage = totalOf(usages);
  const costs = usages.flatMap(({costUsd}) => costUsd ?? []);
  const unpriced = usages.length - costs.length;
  const cost =
    dollars(costs.reduce((sum, each) => sum + each, 0)) + (unpriced > 0 ? `, and ${unpriced} with no cost given` : '');
  return [...(usage ? [`${tokensOf(usage)} tokens`] : []), ...(costs.length > 0 ? [cost] : [])];
}

/** Of an unsettled call. */
export function doingOf({doing, pausedUntil}: CallSummary): string | undefined {
  return pausedUntil ? `paused until ${localTime(Date.parse(pausedUntil))}` : doing;
}

export function stateOf({code, landed, turn, state, pending, pausedUntil, elsewhere}: CallSummary): string {
  return (
    code ??
    (landed && 'landed') ??
    turn ??
    `${pending ? 'asking' : pausedUntil ? 'paused' : state}${elsewhere ? ' elsewhere' : ''}`
  );
}

function colourOf({ok, pending, turn}: CallSummary): Colour | undefined {
  if (pending) return 'yellow';
  if (ok === undefined) return 'green';
  return ok || turn === 'cancelled' ? undefined : 'red';
}
