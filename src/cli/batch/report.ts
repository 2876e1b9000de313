// The end of a batch: what has landed, what needs a person and why, the cost, and what to type next.
import {existsSync} from 'node:fs';
import pMap from 'p-map';
import {excerpt} from '../../base/text.js';
import type {CallSummary, Calls, Outcome} from '../../index.js';
import {landingInBrief} from '../../integrations/changes-text.js';
import {denialLine, errorLine} from '../../integrations/outcome-text.js';
import type {Given} from '../arguments.js';
import {EXIT, exitCodeOf} from '../exit-codes.js';
import type {Output} from '../output.js';
import {spendingOf} from '../terminal/call-table.js';
import {shortId} from '../terminal/short-id.js';
import {Style} from '../terminal/style.js';
import {taskOf} from './table.js';

/** Of the tasks that have one thing to be said of them. */
const MOST_NAMED = 50;

type Ended = {outcome: Outcome; summary: CallSummary | undefined};

/** Of a batch that is over. */
export function outcomesOf(members: CallSummary[], calls: Calls): Promise<Outcome[]> {
  return pMap(members, ({id}) => calls.get(id) as Promise<Outcome>, {concurrency: 16});
}

/** Prints the answers and the report, and gives the exit status. */
export async function printBatch(
  name: string,
  outcomes: Outcome[],
  calls: Calls,
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  if (flags.json) out.json(outcomes);
  // On a terminal, the answers of what has landed would only push the others out of sight.
  for (const {id, text, landed} of flags.json ? [] : outcomes)
    if (text !== '' && !(landed && process.stdout.isTTY)) out.text(`==> ${id} <==\n${text.replace(/\n?$/, '\n')}`);
  if (!flags.json || process.stderr.isTTY) {
    const style = new Style(process.stderr);
    for (const line of await reportOn(name, outcomes, calls)) for (const row of style.wrap(line)) out.error(row);
  }
  const failed = outcomes.filter(({ok}) => !ok);
  const cause = failed.find(({error}) => error?.reason !== 'batch');
  return cause ? exitCodeOf(cause) : failed.length > 0 ? EXIT.failed : EXIT.ok;
}

async function reportOn(name: string, outcomes: Outcome[], calls: Calls): Promise<string[]> {
  // A batch that was refused has none, or those of the other with its name.
  const known = new Map((await calls.batch(name).catch(() => [])).map(summary => [summary.id, summary]));
  const all = outcomes.map((outcome): Ended => ({outcome, summary: known.get(outcome.id)}));
  const landed = all.flatMap(({outcome, summary}) =>
    outcome.landed ? `  ${landingInBrief(outcome.landed)}  ${summary ? taskOf(summary) : ''}` : [],
  );
  const notOk = all.filter(({outcome}) => !outcome.ok);
  const isGivenUp = ({outcome: {changes}}: Ended): boolean => !!changes?.worktree && !existsSync(changes.worktree);
  const failed = notOk.filter(each => !isGivenUp(each));
  const withCopy = failed.find(({outcome}) => outcome.changes?.worktree)?.outcome;
  const unlanded = all.filter(({outcome: {ok, changes}}) => ok && changes?.worktree && existsSync(changes.worktree));
  const whyFailed = ({error}: Outcome): string[] => [
    [error?.cause?.cause, error?.cause, error]
      .flatMap(each => (each ? errorLine({...each, message: excerpt(each.message, 400)}) : []))
      .join('\n'),
  ];
  const batch = /^[\w.-]+$/.test(name) ? name : `'${name.replaceAll("'", `'\\''`)}'`;
  const command = (words: string, does: string): string => `  subagent-bridge ${words}  # ${does}`;
  const first = shortId(failed[0]?.outcome.id ?? '');
  const isRecorded = all.some(({summary}) => summary);
  const next = [
    ...(failed.length > 0 && isRecorded
      ? [
          command(`show ${first}`, 'what happened to a task'),
          command(`retry ${batch}`, 'goes on with all that are not ok'),
        ]
      : []),
    ...(withCopy ? [command(`discard ${shortId(withCopy.id)}`, 'gives a task up, and removes its copy')] : []),
    ...(unlanded.length > 0 ? [command(`land ${batch}`, `${unlanded.length} have their work in a copy`)] : []),
  ];
  const counts = [
    `${outcomes.length - notOk.length} of ${outcomes.length} ok`,
    landed.length > 0 && `${landed.length} landed`,
    notOk.length > failed.length && `${notOk.length - failed.length} failed, with no copy left`,
  ];
  const figures = [...counts, ...spendingOf(await callsOfTasks(all, calls))].filter(Boolean);
  return [
    ...section('Landed:', landed),
    ...section(
      'To note:',
      grouped(all, ({warnings, denials}) => [...warnings, ...denials.map(denialLine)]),
    ),
    ...section('These need you:', grouped(failed, whyFailed)),
    ...section('Next:', next),
    `${notOk.length > 0 ? '✗' : '✓'} ${name}: ${figures.join(' · ')}`,
  ];
}

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [heading, ...lines] : [];
}

/** Each remark once, below the tasks that have it. */
function grouped(all: Ended[], remarksOf: (outcome: Outcome) => string[]): string[] {
  const groups = new Map<string, string[]>();
  for (const {outcome, summary} of all)
    for (const remark of remarksOf(outcome)) {
      if (!groups.has(remark)) groups.set(remark, []);
      groups.get(remark)?.push(`  ${shortId(outcome.id)}  ${summary ? taskOf(summary) : ''}`);
    }
  return [...groups].flatMap(([remark, tasks]) => [
    ...tasks.slice(0, MOST_NAMED),
    ...(tasks.length > MOST_NAMED ? [`  and ${tasks.length - MOST_NAMED} more`] : []),
    remark.replace(/^/gm, '    '),
  ]);
}

/** A task that was retried has cost its earlier calls too. */
async function callsOfTasks(all: Ended[], calls: Calls): Promise<Pick<CallSummary, 'usage'>[]> {
  const ofTask = async ({outcome, summary}: Ended): Promise<Pick<CallSummary, 'usage'>[]> =>
    (summary?.continues && (await calls.inspect(outcome.id))?.conversation) || [outcome];
  return (await pMap(all, ofTask, {concurrency: 16})).flat();
}
