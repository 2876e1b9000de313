import {formatDuration} from '../base/duration.js';
import {excerpt} from '../base/text.js';
import type {LoggedProcess} from './processes.js';
import type {LogReplay} from './replay.js';
import type {LoggedTurn} from './turns.js';

export const CAVEAT =
  'Codex writes its log in batches and prunes it, so a missing row proves nothing: a turn with no recorded end may have ended, and a short run may leave no rows at all.';

const timeOf = (at: number): string => new Date(at).toISOString();

export function describeProcess(run: LoggedProcess): string {
  const events = run.lastEvents.map(
    ({at, kind, method, count}) => `    ${timeOf(at)}  ${kind} ${method}${count > 1 ? ` ×${count}` : ''}`,
  );
  return [
    `${run.clients.join(', ') || 'unknown client'}, pid ${run.pid ?? 'unknown'}`,
    `  process  ${run.process}`,
    `  rows     ${run.rows}, from ${timeOf(run.firstAt)} to ${timeOf(run.lastAt)}`,
    `  threads  ${run.threads.join(', ') || 'none recorded'}`,
    ...(run.turns.length === 0 ? ['  no turn is recorded'] : run.turns.map(describeTurn)),
    ...(events.length === 0 ? [] : ['  last events', ...events]),
    '',
  ].join('\n');
}

function describeTurn({number, firstAt, startLogged, endedAt, error, overlap}: LoggedTurn): string {
  const after = startLogged ? ` ${overlap ? 'within' : 'after'} ${formatDuration((endedAt ?? 0) - firstAt)}` : '';
  const unended = overlap?.ended ? 'no end is known to be its own' : 'nothing is recorded of its end';
  const notes = [
    error && `an error was logged: ${error.message ?? 'no message; Codex may have retried'}`,
    !startLogged && 'its start is not in the log',
    overlap && `one of ${overlap.turns} overlapping turns, of which ${overlap.ended} ended; events name no thread`,
    overlap?.errors[0] !== undefined && `${overlap.errors.length} error(s) among them, first: ${overlap.errors[0]}`,
  ];
  const ending = endedAt === undefined ? unended : `ended${after} (the status is not logged)`;
  return [`  ${`turn ${number}`.padEnd(8)} ${timeOf(firstAt)}  ${ending}`, ...notes.filter(Boolean)].join(
    '\n           ',
  );
}

export function describeLogReplay({process, turn, assumed, outcome}: LogReplay): string {
  const error = outcome.error ? ` (${outcome.error.code}: ${excerpt(outcome.error.message, 500)})` : '';
  return [
    `Turn ${turn} of ${process}: ${outcome.turn}${error}`,
    'The log holds no text of the answer. Assumed, because no row proves it:',
    ...assumed.map(({fact, why}) => `  ${fact.padEnd(11)}${why}`),
    '',
  ].join('\n');
}
