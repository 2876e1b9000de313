import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {readTaskList} from '../../src/cli/batch/task-list.js';
import {scratchFolder} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {processesIn} from '../rig/real-agents.js';
import {onTerminal} from '../rig/terminal.js';
import {limitFor, night} from './rig.js';

const LANDING = ['--permissions', 'workspace-write', '--land'];
const endings = outcomes => outcomes.map(({error}) => [error?.code ?? 'ok', error?.reason].filter(Boolean).join(' '));

test('every task is recorded before any starts, two work at once, and one failure stops no other', async () => {
  const {each, outcomes, bridge, gate, open, mostAtOnce, turns} = night();
  const calls = each([`${gate('go')}; echo one`, `${gate('go')}; exit 1`, 'echo three', 'echo four'], {name: 'night'});
  expect(await bridge.batch('night')).toMatchObject(calls.map(({id}) => ({id, batch: 'night'})));
  const heard = [];
  calls[2].on('event', ({type}) => heard.push(type));
  await vi.waitUntil(() => turns('codex').length === 2, PATIENCE);
  expect([calls[2].progress().state, (await bridge.cancel(calls[3].id)).turn]).toEqual(['queued', 'cancelled']);
  open('go');
  const all = await outcomes(calls);
  expect([endings(all), all[2].text, mostAtOnce()]).toEqual([['ok', 'TURN_FAILED', 'ok', 'CANCELLED'], 'three', 2]);
  expect([heard[0], heard.at(-1)]).toEqual(['started', 'outcome']);
  expect((await bridge.inspect(calls[2].id)).request.maxWaitMs).toBe(14 * 3_600_000);
  await expect(bridge.find('night')).rejects.toThrow('is a batch');
});

test('waiting has its own bound, and a signal or a closed bridge ends the tasks that wait', async () => {
  const {each, outcomes, bridge, gate, turns} = night();
  const over = new AbortController();
  const [holder, waiter] = each([gate('never'), ':'], {maxWaitMs: 50, signal: over.signal}, {jobs: 1});
  expect(await waiter.outcome).toMatchObject({kind: 'timeout', error: {reason: 'wait'}});
  over.abort();
  expect(endings(await outcomes([holder, ...each([':', ':', ':'], {signal: over.signal})]))).toEqual(
    Array(4).fill('CANCELLED'),
  );
  const before = turns('codex').length;
  const closed = each([':', ':', ':']);
  await bridge.close();
  expect([endings(await outcomes(closed)), turns('codex').length]).toEqual([Array(3).fill('CANCELLED'), before]);
});

test('a failure that all would share stops the batch after the first, and retry takes it up', async () => {
  const {cli, batch, configure, turns} = night();
  configure('first', {bin: 'missing'});
  const words = batch('touch 1\ntouch 2\ntouch 3\n', ...LANDING, '--review', 'first', '--jobs', '1', '--name', 'night');
  const stopped = await cli(words);
  expect([stopped.exitCode, turns('codex')]).toEqual([1, []]);
  expect(stopped.stderr).toMatch(
    /need you.*touch 1.*SPAWN_FAILED.*touch 2.*touch 3.*not started.*retry night.*0 of 3 ok/s,
  );
  const detached = await cli(batch(':\n:', ...LANDING, '--review', 'first', '--detach'));
  expect([detached.exitCode, detached.stderr]).toEqual([1, expect.stringContaining('SPAWN_FAILED')]);
  configure('first', {bin: process.execPath});
  const retried = await cli(['retry', 'night']);
  expect([retried.exitCode, retried.stderr]).toEqual([
    0,
    expect.stringMatching(/touch 3\n✓ night: 3 of 3 ok · 3 landed · 90 tokens/),
  ]);
  expect([(await cli(['retry', 'night'])).exitCode, turns('codex').length]).toEqual([0, 3]);
});

test('a task that has failed can be given up, and then needs nobody', async () => {
  const {cli, json, batch} = night();
  const {stderr} = await cli(batch('touch good\ntouch bad', ...LANDING, '--check', 'test ! -e bad', '--name', 'night'));
  expect(stderr).toMatch(/need you.*touch bad.*subagent-bridge discard \w+/s);
  expect(await json(['discard', 'night'])).toEqual([{removed: null}, {removed: expect.any(String)}]);
  const after = await cli(['wait', 'night']);
  expect(after).toMatchObject({exitCode: 1, stderr: expect.stringContaining('1 landed · 1 failed, with no copy left')});
  expect(after.stderr).not.toContain('need you');
  expect(await cli(['show', 'night'])).toMatchObject({exitCode: 0, stderr: after.stderr});
});

test('the total budget stops it too', async () => {
  const {each, outcomes} = night();
  const all = await outcomes(each([':', ':', ':'], {}, {jobs: 1, totalTokens: 20}));
  expect(endings(all)).toEqual(['ok', 'ok', 'CANCELLED batch']);
  expect(all[2].error.message).toContain('30 of its 20 tokens');
});

test('tasks that are judged in one folder go one at a time, unless told otherwise', async () => {
  const {each, outcomes, bridge} = night();
  const [{id}] = await outcomes(each([':'], {permissions: 'full', check: 'true'}));
  expect((await bridge.recording(id)).request).toMatchObject({batch: {jobs: 1}});
});

test('one worker serves a detached batch; after its kill, retry finishes it and repeats nothing', async () => {
  const {cli, json, batch, gate, open, turns, subjects, home, bridge} = night();
  const list = `touch 1\n${gate('go')}; touch 2\ntouch 3`;
  const words = batch(list, 'Do this:', ...LANDING, '--jobs', '1', '--detach', '--name', 'night');
  expect((await cli(words)).stdout).toBe('night');
  await vi.waitUntil(() => turns('codex').length === 2, PATIENCE);
  expect([(await cli(words)).exitCode, (await cli(['wait', 'night', '--for', '0s'])).exitCode]).toEqual([75, 75]);
  expect((await cli(['run', 'codex', ':', '--name', 'night'])).exitCode).toBe(75);
  expect((await cli(['retry', 'night'])).stderr).toContain('is not over');
  const [second, third] = await Promise.all((await json(['list', 'night'])).slice(1).map(({id}) => bridge.get(id)));
  expect(second.hostPid).toBe(third.hostPid);
  process.kill(third.hostPid, 'SIGKILL');
  expect(endings(await json(['wait', 'night']))).toEqual(['ok', 'HOST_LOST', 'HOST_LOST']);

  open('go');
  expect(await json(['retry', 'night'])).toMatchObject({id: 'night', calls: {length: 3}});
  const followed = await cli(['follow', 'night']);
  expect([followed.exitCode, followed.stderr]).toEqual([0, expect.stringContaining('3 of 3 ok · 3 landed')]);
  expect(subjects()).toEqual(['touch 3', expect.stringMatching(/^until/), 'touch 1', 'First']);
  expect(turns('codex').map(({prompt, isResumed}) => [prompt.includes('Do this:\n\n'), isResumed])).toEqual(
    [false, false, true, false].map(isResumed => [true, isResumed]),
  );
  await vi.waitFor(() => expect(processesIn(join(home, 'state'))).toEqual([]), PATIENCE);
});

test('discard goes on past a task that works, and retry leaves what was discarded', async () => {
  const {cli, json, batch, bridge, gate, open, turns, subjects} = night();
  const list = `${gate('go')}; touch 1\ntouch 2; exit 1`;
  await cli(batch(list, ...LANDING, '--jobs', '2', '--detach', '--name', 'night'));
  const [working, failed] = await bridge.batch('night');
  const {changes} = await bridge.wait(failed.id);
  await vi.waitUntil(() => turns('codex').length === 2, PATIENCE);
  expect(await json(['discard', 'night'])).toMatchObject([{error: {}}, {removed: changes.worktree}]);

  await bridge.cancel(working.id);
  open('go');
  expect(endings(await json(['retry', 'night', '--no-detach']))).toEqual(['ok', 'TURN_FAILED']);
  expect([turns('codex').length, subjects().length]).toEqual([3, 2]);
});

test('cancel starts no further task, and land takes only finished work', async () => {
  const {cli, json, batch, gate, turns, subjects} = night();
  const list = `touch 1\ntouch half; ${gate('never')}\ntouch 3\ntouch 4`;
  await cli(
    batch(list, '--permissions', 'workspace-write', '--worktree', '--jobs', '1', '--detach', '--name', 'night'),
  );
  await vi.waitUntil(() => turns('codex').length === 2, PATIENCE);
  const cancelled = await cli(['cancel', 'night']);
  expect([cancelled.exitCode, turns('codex').length]).toEqual([0, 2]);
  expect(cancelled.stderr).toContain('subagent-bridge land night');
  expect(endings(await json(['land', 'night']))).toEqual(['ok', 'CANCELLED', 'CANCELLED', 'CANCELLED']);
  expect(subjects()).toEqual(['touch 1', 'First']);
});

test('land refuses a batch with no work in copies, and one whose tasks began on several branches', async () => {
  const {each, outcomes, bridge, asUser} = night();
  await outcomes(each(['touch 1'], {name: 'here', permissions: 'full'}));
  await expect(bridge.landBatch('here')).rejects.toThrow('nothing to land');
  const prompts = [`touch 2; ${asUser('git checkout -qb other')}`, 'touch 3'];
  await outcomes(each(prompts, {name: 'apart', permissions: 'full', worktree: true}, {jobs: 1}));
  await expect(bridge.landBatch('apart')).rejects.toThrow('several branches: main, other');
  expect(await outcomes(await bridge.landBatch('apart', {onto: 'main'}))).toMatchObject(
    Array(2).fill({landed: {branch: 'main'}}),
  );
});

test('on a terminal it is a live table, which says until when it is paused', {tags: ['linux']}, async () => {
  const {batch, home, cwd, stateDir} = night();
  const env = {PATH: process.env.PATH, HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
  const terminal = onTerminal(batch(`echo one\n${limitFor(3600)}\n:`, '--jobs', '1', '--name', 'night'), {
    cwd,
    env,
    columns: 100,
  });
  await terminal.shows(/night · 1 ok · 1 paused · 1 waiting\n.*paused until \d{4}-/);
  terminal.type('\x03');
  await terminal.shows(/need you.*CANCELLED.*retry night.*1 of 3 ok/s);
  expect(await terminal.ended()).toBe(130);
});

test.each([
  ['with a mark, CRLF, blank lines and spaces', Buffer.from('\uFEFFone é \r\n\r\n \t\r\n#2 two')],
  ['in UTF-16', Buffer.from('\uFEFFone é\r\n#2 two\r\n', 'utf16le')],
  ['with CR alone', Buffer.from('one é\r#2 two\r')],
])('a list %s reads like a clean one', (_, bytes) => {
  const path = join(scratchFolder(), 'list');
  writeFileSync(path, bytes);
  expect(readTaskList(path, expect.unreachable)).toEqual(['one é', '#2 two']);
});

test("a folder's files are tasks in their natural order, without what editors leave", () => {
  const folder = scratchFolder();
  for (const name of ['10.md', '2.md', '#3 bug.md', '.DS_Store', '2.md~', '.2.md.swp', '#2.md#', 'Thumbs.db'])
    writeFileSync(join(folder, name), `\uFEFF# ${name}\r\n\r\nText\r\n`);
  mkdirSync(join(folder, 'done'));
  const warn = vi.fn();
  expect(readTaskList(folder, warn)).toEqual(
    ['#3 bug.md', '2.md', '10.md'].map(label => ({label, prompt: `# ${label}\n\nText`})),
  );
  expect(warn.mock.calls).toEqual([[expect.stringContaining('done is no file')]]);
  writeFileSync(join(folder, '3.md'), '\r\n');
  expect(() => readTaskList(folder, warn)).toThrow('3.md is empty');
});

test('what is wrong with a batch is refused before any task is recorded', async () => {
  const {cli, batch, each, bridge} = night();
  const refusals = [
    [['\n \n'], 'has no task'],
    [[Buffer.from([0xe9, 10])], 'not UTF-8'],
    [[':', '--id', 'x'], 'its own id'],
    [[':', 'Text', '-'], '--each -'],
  ];
  for (const [words, refusal] of refusals)
    expect(await cli(batch(...words))).toMatchObject({exitCode: 2, stderr: expect.stringContaining(refusal)});
  expect((await cli(['run', 'codex', ':', '--jobs', '2'])).stderr).toContain('--jobs needs --each');
  expect(() => each([])).toThrow('at least one');
  expect(() => each([':', ' '])).toThrow('Task 2');
  expect(() => each(Array(20_001).fill(':'))).toThrow('at most 20000');
  expect(() => each([':'], {}, {jobs: 0})).toThrow('jobs');
  expect(await bridge.list()).toEqual([]);
});
