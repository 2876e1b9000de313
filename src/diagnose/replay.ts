import {invalid} from '../base/errors.js';
import type {Fact, Untimed} from '../outcome/facts.js';
import {outcomeOf} from '../outcome/fold.js';
import {historyOf} from '../outcome/history.js';
import type {Outcome} from '../outcome/outcome.js';
import {type LoggedProcess, readCodexLog} from './processes.js';
import type {LoggedTurn} from './turns.js';

/** `process` is a pid or Codex's name for a process; a log with only one needs none. The default turn is the last. */
export type LogChoice = {process?: string; turn?: number};

export type LogReplay = {
  process: string;
  turn: number;
  /** What the arbiter was given. */
  facts: Fact[];
  /** What the outcome rests on that no row proves. */
  assumed: {fact: Fact['type']; why: string}[];
  outcome: Outcome;
};

/** Feeds one turn of one process to the arbiter alone. The log has no frames, so the outcome has no text. */
export function replayCodexLog(path: string, choice: LogChoice = {}): LogReplay {
  const run = chooseProcess(readCodexLog(path), choice.process);
  const turn = run.turns.at((choice.turn ?? 0) - 1);
  if (!turn) {
    const held =
      run.turns.length === 0 ? 'no turn. Choose another process' : `turns 1 to ${run.turns.length}. Choose one`;
    throw invalid(`For ${run.process} the log holds ${held}.`);
  }
  const {facts, assumed} = factsOf(run, turn);
  return {process: run.process, turn: turn.number, facts, assumed, outcome: outcomeOf(historyOf(facts))};
}

function chooseProcess(runs: LoggedProcess[], name: string | undefined): LoggedProcess {
  const matches = runs.filter(({process, pid}) => name === undefined || name === process || name === String(pid));
  const [only] = matches;
  if (only && matches.length === 1) return only;
  if (!only)
    throw invalid(`The log has no app-server process${name ? ` "${name}"` : ''}. "diagnose" lists what it has.`);
  const newest = matches.slice(-5).map(({process}) => process);
  throw invalid(`${matches.length} processes in the log fit. Name one in full; the newest are ${newest.join(', ')}.`);
}

function factsOf(run: LoggedProcess, turn: LoggedTurn): Pick<LogReplay, 'facts' | 'assumed'> {
  const facts: Fact[] = [];
  const assumed: LogReplay['assumed'] = [];
  const add = (time: number, fact: Untimed, why?: string): void => {
    facts.push({...fact, at: Math.max(time - turn.firstAt, facts.at(-1)?.at ?? 0)});
    if (why) assumed.push({fact: fact.type, why});
  };
  const {firstAt, endedAt, error} = turn;
  const token = run.process;
  const id = turn.turnId ?? `${token}:${turn.number}`;
  add(
    firstAt,
    {type: 'accepted', id, provider: 'codex'},
    'The call began with the turn, with no schema or time limit.',
  );
  add(firstAt, {type: 'launch', token});
  if (turn.threadId) add(firstAt, {type: 'session', sessionId: turn.threadId});
  add(firstAt, {type: 'started'}, turn.startLogged ? undefined : 'The turn started at its first surviving row.');

  if (error?.message !== undefined) {
    const why = 'The logged error failed the turn; neither its kind nor the status is logged.';
    add(endedAt ?? error.at, {type: 'failed', code: 'TURN_FAILED', message: error.message}, why);
  } else if (endedAt !== undefined) {
    const retried = error ? ' Its error event was a retry, as no turn error follows it.' : '';
    const shared = turn.overlap
      ? ' It ended with the last turn that it overlapped, and no error of theirs was its own.'
      : '';
    const why = `The turn succeeded; a failed or interrupted turn logs the same event.${retried}${shared}`;
    add(endedAt, {type: 'completed'}, why);
  }
  const lastAt = endedAt ?? error?.at ?? run.lastAt;
  const isDecided = endedAt !== undefined || error?.message !== undefined;
  add(
    lastAt,
    {type: 'range', token, range: 'empty', evidence: [], reaped: [], survivors: []},
    'No process was left; the log says nothing of exits or children.',
  );
  const lost = 'The host was lost, as no verdict is recorded. The turn may have ended unlogged, or still run.';
  add(lastAt, {type: 'settled'}, isDecided ? undefined : lost);
  return {facts, assumed};
}
