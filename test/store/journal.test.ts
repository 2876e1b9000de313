import {readdirSync, readFileSync, rmSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import {execa} from 'execa';
import {expect, onTestFinished, test, vi} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {systemClock} from '../../src/base/clock.js';
import {outcomeOf} from '../../src/outcome/fold.js';
import {historyOf} from '../../src/outcome/history.js';
import * as files from '../../src/process/posix/private-files.js';
import {rowsAtOnce} from '../../src/store/backlog.js';
import {openDatabase} from '../../src/store/sqlite.js';
import {Store} from '../../src/store/store.js';
import {agentFlags, CLI, scratchFolder} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {fixture, nextEvent, standIn} from '../rig/stand-in.js';

const ask = (prompt, options = {}) => ({provider: 'codex', prompt, ...options});

function setUp(name = 'turn/obeys', options = {}) {
  const stateDir = scratchFolder();
  const journal = new Store(stateDir, files, systemClock);
  onTestFinished(() => journal.close());
  const factsOf = id => journal.facts(id).rows.flatMap(row => JSON.parse(row));
  return {
    stateDir,
    journal,
    factsOf,
    path: join(stateDir, 'journal.sqlite'),
    bridge: standIn(name, {stateDir, ...options}),
  };
}

test('text with NUL, lone surrogates and 10 MiB comes back identical', async () => {
  const {bridge, factsOf} = setUp('journal/says-odd-text');
  const {id, text} = await bridge.run(ask('a\0b'));
  expect(text === `a\0b\ud800c\udfff${'é'.repeat(5 * 1024 * 1024)}\0`).toBe(true);
  expect((await bridge.get(id)).text === text).toBe(true);
  expect(outcomeOf(historyOf(factsOf(id))).text === text).toBe(true);
  expect((await bridge.list())[0].prompt).toBe('a\0b');
});

test('adjacent deltas are merged, and the stored facts fold to the outcome', async () => {
  const {bridge, factsOf} = setUp();
  const outcome = await bridge.run(ask(`${'stream ab\n'.repeat(2000)}fail`));
  const facts = factsOf(outcome.id);
  expect(facts.length).toBeLessThan(200);
  expect(facts.map(fact => fact.frame?.params?.delta ?? '').join('')).toBe('ab'.repeat(2000));
  expect(outcomeOf(historyOf(facts))).toEqual(outcome);
});

test('the journal is private, and holds nothing of the environment', async () => {
  const providers = [codex({bin: process.execPath, args: [fixture('turn/obeys')], env: {KEY: 'a-secret-value'}})];
  const {bridge, stateDir} = setUp('turn/obeys', {providers});
  await bridge.run(ask('say hi'));
  for (const path of readdirSync(stateDir).map(name => join(stateDir, name))) {
    expect(statSync(path).mode & 0o077).toBe(0);
    if (statSync(path).isFile()) expect(readFileSync(path).includes('a-secret-value')).toBe(false);
  }
});

test('a lock that stays costs a warning, refuses only a call with an id, and the outcome is stored once it is gone', async () => {
  const {bridge, path} = setUp();
  const early = bridge.start(ask('hold'));
  await nextEvent(early, 'started');
  await bridge.get(early.id);
  const other = openDatabase(path);
  onTestFinished(() => other.close());
  other.exec('BEGIN IMMEDIATE');
  early.cancel();
  const [plain, withId] = await Promise.all([bridge.run(ask('say hi')), bridge.run(ask('say hi', {id: 'one'}))]);
  expect(plain).toMatchObject({ok: true, text: 'hi', warnings: [expect.stringMatching(/not recorded.*locked/)]});
  expect(withId).toMatchObject({error: {code: 'JOURNAL_UNAVAILABLE'}, process: {exit: null}});
  other.exec('ROLLBACK');
  await vi.waitFor(async () => expect((await bridge.get(early.id)).turn).toBe('cancelled'), {timeout: 20_000});
  expect(await bridge.get('one')).toBeUndefined();
});

const write = (path, sql) => {
  const database = openDatabase(path);
  database.exec(sql);
  database.close();
};

test.each([
  ['corrupt', path => writeFileSync(path, 'not a database '.repeat(100)), /not a database/],
  ['from a newer version', path => write(path, 'CREATE TABLE calls (x); PRAGMA user_version = 999'), /newer/],
  ["another program's", path => write(path, 'CREATE TABLE notes (x)'), /another program/],
])('a journal that is %s costs a warning, and is left untouched', async (_, spoil, why) => {
  const {bridge, path} = setUp();
  spoil(path);
  const before = readFileSync(path);
  expect(await bridge.run(ask('say hi'))).toMatchObject({ok: true, warnings: [expect.stringMatching(why)]});
  expect((await bridge.run(ask('say hi', {id: 'one'}))).error.code).toBe('JOURNAL_UNAVAILABLE');
  await expect(bridge.list()).rejects.toMatchObject({code: 'JOURNAL_UNAVAILABLE'});
  expect(readFileSync(path)).toEqual(before);
});

test.each([
  ['cannot grow', ['--fsize=400000'], 'state'],
  ['cannot be made', [], '/dev/null/state'],
])('a journal that %s costs a warning, never the answer', {tags: 'linux'}, async (_, limits, stateDir) => {
  const text = 'x'.repeat(500_000);
  const args = [...limits, '--', process.execPath, CLI, 'run', 'codex', '--state-dir', stateDir, ...agentFlags()];
  const cwd = scratchFolder();
  const {stdout, stderr} = await execa('prlimit', args, {cwd, env: {XDG_CONFIG_HOME: cwd}, input: `say ${text}`});
  expect(stdout === text).toBe(true);
  expect(stderr).toContain('warning: The outcome was not recorded');
});

test('facts are pruned by size and by age, oldest first, and outcomes stay', async () => {
  const {bridge, journal} = setUp();
  const ids = [(await bridge.run(ask(`say ${'x'.repeat(100_000)}`))).id, (await bridge.run(ask('say hi'))).id];
  const keptAfter = async limits => {
    await journal.pruneFacts(limits);
    return Promise.all(ids.map(async id => journal.facts(id).rows.length > 0));
  };
  expect(await keptAfter(undefined)).toEqual([true, true]);
  expect(await keptAfter({ms: 3_600_000, bytes: 100_000})).toEqual([false, true]);
  expect(await keptAfter({ms: 0, bytes: 100_000})).toEqual([false, false]);
  expect((await bridge.get(ids[1])).text).toBe('hi');
});

test('an answer that is nested 2,500 deep is stored and read', async () => {
  const {bridge} = setUp();
  const text = `${'{"a":'.repeat(2500)}1${'}'.repeat(2500)}`;
  const {id} = await bridge.run(ask(`say ${text}`, {schema: {type: 'object'}}));
  expect(JSON.stringify((await bridge.wait(id, {onEvent() {}})).structured)).toBe(text);
});

test('a large answer is stored although its teardown has no time for that, and the bridge is closed at once', async () => {
  const {bridge, journal} = setUp('limits/agent');
  const {id, turn} = await bridge.run(ask('frame 10000000', {teardownMs: 100}));
  await bridge.close();
  const stored = await vi.waitUntil(() => journal.outcome(id), PATIENCE);
  expect([turn, JSON.parse(stored).turn]).toEqual(['completed', 'completed']);
});

test('a long string is written in pieces, and is read as it was', () => {
  const text = `x${'😀"'.repeat(800_000)}`;
  const facts = [
    {type: 'frame-in', at: 0, frame: {a: [text, '\0long\0', '"\0long\0'], b: text}},
    {type: 'text', at: 1, text: 'Short'},
  ];
  const read = rowsAtOnce(facts).rows.flatMap(row => JSON.parse(row));
  expect(isDeepStrictEqual(read, facts)).toBe(true);
});

test('rows that are sent again are stored once', async () => {
  const {bridge, journal, factsOf} = setUp();
  const {id} = await bridge.run(ask('say hi'));
  const writer = {...journal.entry(id), id: 'two', spec: journal.spec(id)};
  const rows = ['a', 'b', 'c'].map(text => Buffer.from(JSON.stringify([{type: 'text', at: 0, text}])));
  for (const sent of [
    {rows: rows.slice(0, 2), from: 0},
    {rows: rows.slice(0, 1), from: 0},
    {rows: rows.slice(1), from: rows[0].length},
  ])
    journal.append(writer, sent, {state: 'running'});
  expect(factsOf('two').map(({text}) => text)).toEqual(['a', 'b', 'c']);
});

test('looking creates nothing', async () => {
  const {bridge, stateDir} = setUp();
  expect([await bridge.list(), await bridge.get('one'), readdirSync(stateDir)]).toEqual([[], undefined, []]);
});

test('a host whose state directory was deleted records in a new one', async () => {
  const {bridge, stateDir} = setUp();
  const early = bridge.start(ask('stream Half'));
  await nextEvent(early, 'text');
  await bridge.get(early.id);
  rmSync(stateDir, {recursive: true});
  const later = await bridge.run(ask('say hi', {id: 'one'}));
  early.cancel();
  const other = standIn('turn/obeys', {stateDir});
  expect(await other.get('one')).toEqual(later);
  expect(await early.outcome.then(({id}) => other.get(id))).toMatchObject({turn: 'cancelled', text: 'Half'});
});

test('a state directory that cannot be looked into is not taken for an empty one', async () => {
  await expect(standIn('turn/obeys', {stateDir: '/dev/null'}).list()).rejects.toMatchObject({
    code: 'JOURNAL_UNAVAILABLE',
  });
});
