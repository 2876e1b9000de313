import {existsSync, readdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {pauseAfter} from '../../src/outcome/pause.js';
import {connect} from '../integrations/mcp-client.js';
import {CLI} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {processesIn} from '../rig/real-agents.js';
import {APPROVES} from '../tasks/rig.js';
import {limitFor, night} from './rig.js';

const HOUR = 3_600_000;
const WAITS = {maxWaitMs: 2 * HOUR};
const copiesIn = stateDir => (existsSync(join(stateDir, 'worktrees')) ? readdirSync(join(stateDir, 'worktrees')) : []);

test('a limit of the worker or of a reviewer costs no round and no retry, and each session goes on', async () => {
  const {play, start, turns, cli} = night();
  play({codex: [`touch half; ${limitFor(2)}`, 'touch rest'], first: [limitFor(2), APPROVES]});
  const call = start({...WAITS, review: ['first'], land: true, rounds: 1});
  const notices = [];
  call.on('event', event => event.type === 'notice' && notices.push(`${event.code}: ${event.message}`));
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({ok: true, warnings: [], rounds: [{files: [{path: 'half'}, {path: 'rest'}]}]});
  expect(notices).toEqual(
    ['codex', 'first'].map(name => expect.stringMatching(`^paused: .* ${name} to reset, until 2`)),
  );
  for (const role of ['codex', 'first'])
    expect(turns(role)[1]).toMatchObject({isResumed: true, thread: turns(role)[0].thread});
  expect((await cli(['show', call.id])).stdout).toMatch(/first: waiting for the usage limit of first to reset, until/);
  expect((await cli(['replay', call.id])).exitCode).toBe(0);
});

test('a pause holds for the calls of other processes that may wait, which hold no process and no copy', async () => {
  const {play, run, json, task, turns, bridge, stateDir, cwd} = night();
  play({codex: [limitFor(3600), 'echo served']});
  const {error} = await run();
  expect(error).toMatchObject({code: 'RATE_LIMITED', reason: 'quota'});
  const waiting = json(task('--worktree', '--max-wait', '2h', '--id', 'it'));
  await vi.waitFor(
    async () => expect((await bridge.list())[0]).toMatchObject({id: 'it', state: 'queued', pausedUntil: error.retryAt}),
    PATIENCE,
  );
  expect([copiesIn(stateDir), processesIn(cwd)]).toEqual([[], []]);
  await bridge.cancel('it');
  expect((await waiting).turn).toBe('cancelled');

  expect((await json(task('--max-wait', '30m'))).error).toMatchObject({
    code: 'RATE_LIMITED',
    reason: 'quota',
    retryAt: error.retryAt,
  });
  expect(turns('codex')).toHaveLength(1);
  // One that does not wait tries it as ever, and so shows that the limit is gone.
  expect([(await run()).ok, (await json(task('--max-wait', '30m'))).ok]).toEqual([true, true]);
});

test('a reset beyond the bound fails at once and keeps the session, also for a reviewer', async () => {
  const {play, run} = night();
  play({codex: ['touch x', limitFor(86_400)], first: limitFor(86_400)});
  const limit = {code: 'RATE_LIMITED', reason: 'quota', retryAt: expect.any(String)};
  expect((await run({...WAITS, review: ['first']})).error).toMatchObject({reason: 'unreviewed', cause: limit});
  expect(await run(WAITS)).toMatchObject({error: limit, sessionId: expect.any(String)});
});

test('with no reset given it backs off, and the wait runs out on its own bound', async () => {
  const {play, run} = night({stateDir: false});
  play({codex: 'exit 75'});
  expect((await run({maxWaitMs: 100})).error).toMatchObject({
    code: 'TOOL_TIMEOUT',
    reason: 'wait',
    message: expect.stringContaining('usage limit of codex'),
  });
  const by = {call: 'a', token: 'a'};
  let pause = pauseAfter(undefined, {type: 'left', by}, 0);
  const waits = Array.from({length: 7}, () => {
    const now = pause?.until ?? 0;
    pause = pauseAfter(pauseAfter(pause, {type: 'test', by}, now), {type: 'limit', by}, now);
    return (pause.until - now) / 1000;
  });
  expect(waits).toEqual([5, 15, 45, 135, 405, 900, 900]);
});

test('a free fallback goes first, and of two paused agents the one that is back first', async () => {
  const {play, run, turns} = night();
  play({codex: [limitFor(3), 'echo first choice'], second: ['echo fallback', limitFor(86_400)]});
  const request = {...WAITS, fallback: ['second'], worktree: true};
  expect(await run(request)).toMatchObject({text: 'fallback', attempts: [{provider: 'codex'}, {provider: 'second'}]});
  expect(await run({...request, provider: 'second', fallback: ['codex']})).toMatchObject({
    provider: 'codex',
    text: 'first choice',
  });
  expect([turns('codex').length, turns('second').length]).toEqual([2, 2]);
});

test("the config's jobs hold over all processes in their order, and a dead holder frees its place", async () => {
  const {configure, cli, bridge, gate, turns, cwd, stateDir, mostAtOnce, open} = night();
  configure('codex', {jobs: 1});
  const detach = (id, prompt, ...flags) =>
    cli(['run', 'codex', prompt, '--cwd', cwd, '--id', id, '--detach', ...flags]);
  await detach('holder', gate('go'));
  for (const id of ['second', 'third']) await detach(id, `echo ${id}`, '--worktree');
  expect([(await bridge.list())[0].doing, copiesIn(stateDir)]).toEqual([
    'waiting for a place among the jobs of codex',
    [],
  ]);
  open('go');
  await bridge.wait('third');
  expect([
    turns('codex')
      .map(({prompt}) => prompt)
      .slice(1),
    mostAtOnce(),
  ]).toEqual([['echo second', 'echo third'], 1]);

  await detach('doomed', gate('never'));
  await detach('last', ':');
  process.kill((await bridge.get('doomed')).hostPid, 'SIGKILL');
  expect((await bridge.wait('last')).ok).toBe(true);
});

test('with one job, neither a review by the same agent nor an agent that delegates is stuck', async () => {
  const {configure, json, batch, play, cwd, stateDir} = night();
  configure('codex', {jobs: 1});
  const delegate = `${process.execPath} ${CLI} run codex inner --cwd ${cwd} --state-dir ${stateDir} </dev/null`;
  play({
    codex: `case "$(cat)" in Review*) echo '{"findings": []}';; inner) echo from within;; *) touch "$$"; ${delegate};; esac`,
  });
  const outcomes = await json(batch('one\ntwo', '--permissions', 'full', '--worktree', '--review', 'codex'));
  expect(outcomes).toMatchObject(Array(2).fill({ok: true, text: 'from within', review: {ok: true}}));
});

test("over MCP, a call waits as long as the server's --max-wait allows", async () => {
  const {play, cwd, home} = night();
  symlinkSync(cwd, join(home, 'project'));
  play({codex: [limitFor(2), 'echo served']});
  const mcp = await connect(['--max-wait', '1h'], home);
  expect((await mcp.call('codex', {prompt: 'Work'})).data).toMatchObject({ok: true, text: 'served'});
});

test('retry can go back to an agent that was only paused', async () => {
  const {play, json, task} = night();
  play({codex: [limitFor(4), 'echo first choice'], second: limitFor(86_400)});
  expect(await json(task('--fallback', 'second', '--max-wait', '1ms', '--id', 'it'))).toMatchObject({
    provider: 'second',
    ok: false,
  });
  expect(await json(['retry', 'it', '--max-wait', '1h'])).toMatchObject({provider: 'codex', text: 'first choice'});
});
