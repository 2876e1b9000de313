import {copyFileSync, readdirSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {expect, onTestFinished, test} from 'vitest';
import {isCodexLog, readCodexLog, replayCodexLog} from '../../src/diagnose/index.js';
import {openDatabase} from '../../src/store/sqlite.js';
import {scratchFolder} from '../rig/command.js';

const RECORDED = fileURLToPath(new URL('../../fixtures/logs/logs_2.sqlite', import.meta.url));
const pidOf = (client: string) => String(readCodexLog(RECORDED, {client})[0]?.pid);
const turnsOf = (file: string) => readCodexLog(file).flatMap(run => run.turns);
const findingsOf = (file: string) => turnsOf(file).map(turn => turn.finding);

/** Codex's own table, emptied, in WAL mode and held open by a writer. Rows are two seconds apart. */
function liveLog(...events: string[]) {
  const file = join(scratchFolder(), 'logs ?#%41.sqlite');
  copyFileSync(RECORDED, file);
  const database = openDatabase(file);
  onTestFinished(() => database.close());
  database.exec('DELETE FROM logs; PRAGMA journal_mode = WAL');
  let seconds = 0;
  const add = (target: string, body: string, process = 'pid:7:a') => {
    seconds += 2;
    database
      .prepare(
        "INSERT INTO logs (ts, ts_nanos, level, target, feedback_log_body, process_uuid) VALUES (?, 0, 'INFO', ?, ?, ?)",
      )
      .run(seconds, target, body, process);
  };
  const emit = (method: string, process?: string) =>
    add('codex_app_server::outgoing_message', `app-server event: ${method} targeted_connections=1`, process);
  for (const event of events) emit(event);
  return {file, database, add, emit};
}

test('the log of the real Codex shows which turns ended, logged an error or have no recorded end', () => {
  const runs = readCodexLog(RECORDED);
  expect(runs.map(run => [run.clients, run.turns.map(turn => turn.finding)])).toEqual([
    [['completes'], ['ended', 'ended']],
    [['fails'], ['error-logged']],
    [['hangs'], ['nothing-recorded']],
  ]);
  for (const run of runs) expect(run.threads).toEqual([run.turns[0]?.threadId]);
  expect(new Set(turnsOf(RECORDED).map(turn => turn.turnId)).size).toBe(4);
  expect(runs[2]?.lastEvents.at(-1)?.method).toBe('item/agentMessage/delta');
});

test.each([
  ['completes', {turn: 'completed'}, 'completed'],
  ['fails', {turn: 'failed', error: {message: expect.stringContaining('scripted status 400')}}, 'failed'],
  ['hangs', {turn: 'failed', error: {code: 'HOST_LOST'}}, 'settled'],
])('a replay of the client that %s has no text and lists what it assumed', (client, ending, guess) => {
  const {outcome, assumed} = replayCodexLog(RECORDED, {process: pidOf(client)});
  expect(outcome).toMatchObject({...ending, text: '', sessionId: expect.any(String)});
  expect(assumed.map(each => each.fact).sort()).toEqual(['accepted', 'range', guess].sort());
});

test('a pid that two processes had is refused, and the full name chooses one', () => {
  const {file, emit} = liveLog('turn/started');
  emit('turn/completed', 'pid:7:b');
  expect(() => replayCodexLog(file, {process: '7'})).toThrow('pid:7:a, pid:7:b');
  expect(replayCodexLog(file, {process: 'pid:7:b'}).outcome.ok).toBe(true);
});

test('unmerged rows and extra columns are read, unchanged, while a writer holds its lock', () => {
  const {file, database, emit} = liveLog('turn/started');
  database.exec('ALTER TABLE logs ADD COLUMN novelty TEXT; BEGIN IMMEDIATE');
  emit('turn/completed');
  const bytes = () => Buffer.concat([readFileSync(file), readFileSync(`${file}-wal`)]);
  const before = bytes();
  expect(findingsOf(file)).toEqual(['nothing-recorded']);
  expect(bytes().equals(before)).toBe(true);
  database.exec('COMMIT');
  expect(findingsOf(file)).toEqual(['ended']);
});

test('the WAL of a killed Codex is read and left unmerged', () => {
  const {file} = liveLog('turn/started', 'turn/completed');
  const copy = join(scratchFolder(), 'logs_2.sqlite');
  for (const end of ['', '-wal']) copyFileSync(file + end, copy + end);
  expect(findingsOf(copy)).toEqual(['ended']);
  for (const end of ['', '-wal']) expect(readFileSync(copy + end).equals(readFileSync(file + end))).toBe(true);
});

test('a log at rest gets no files beside it', () => {
  const {file, database} = liveLog('turn/started');
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  const copy = join(scratchFolder(), 'logs ?#%41.sqlite');
  copyFileSync(file, copy);
  expect(findingsOf(copy)).toEqual(['nothing-recorded']);
  expect(readdirSync(dirname(copy))).toHaveLength(1);
});

test('an empty log is a log; a table with other columns is not', () => {
  const {file, database} = liveLog();
  expect([isCodexLog(file), readCodexLog(file)]).toEqual([true, []]);
  database.exec('ALTER TABLE logs DROP COLUMN target');
  expect(isCodexLog(file)).toBe(false);
  expect(() => readCodexLog(file)).toThrow('lacks target');
});

test('no row is lost between pages, and repeated events are counted', () => {
  const {file, database, emit} = liveLog();
  database.exec('BEGIN');
  for (let row = 0; row < 2001; row++) emit('item/agentMessage/delta');
  database.exec('COMMIT');
  expect(readCodexLog(file)).toMatchObject([{rows: 2001, lastEvents: [{count: 2001}], turns: [{startLogged: false}]}]);
});

test('an end among overlapping turns is given to none of them until all have ended', () => {
  const {file, emit} = liveLog('turn/started', 'turn/started', 'turn/completed');
  const undecided = {finding: 'nothing-recorded', overlap: {turns: 2, ended: 1}};
  expect(turnsOf(file)).toMatchObject([undecided, undecided]);
  emit('turn/completed');
  expect(findingsOf(file)).toEqual(['ended', 'ended']);
});

test('an error whose turn was pruned does not claim the next turn', () => {
  const {file, add, emit} = liveLog();
  add('codex_core::session::turn', 'Turn error: old');
  emit('turn/started');
  emit('turn/completed');
  expect(findingsOf(file)).toEqual(['error-logged', 'ended']);
});

test('a prompt that quotes an event is no event', () => {
  const {file, add} = liveLog('turn/started');
  add('codex_core::session::handlers', 'Submission: app-server event: turn/completed app_server.client_name="x"');
  expect(readCodexLog(file)).toMatchObject([{clients: [], turns: [{finding: 'nothing-recorded'}]}]);
});
