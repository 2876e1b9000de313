import {describe, expect, test} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {procfsTable} from '../../src/process/posix/procfs.js';
import {psTable} from '../../src/process/posix/ps.js';
import {endAfterTest, pidsOf, sorted, systemTable, TABLES} from '../rig/processes.js';
import {isAlive, nextEvent, standIn} from '../rig/stand-in.js';

const COMPLETED = {kind: 'result', ok: true, turn: 'completed', process: {range: 'empty', survivors: []}};
const CANCELLED = {kind: 'result', turn: 'cancelled', error: {code: 'CANCELLED'}, process: {range: 'empty'}};

const request = (plan, more = {}) => ({provider: 'codex', prompt: JSON.stringify(plan), teardownMs: 4000, ...more});

async function run(options, plan, more = {}) {
  const outcome = await standIn('process/agent', options).run(request(plan, more));
  const [agent, ...strays] = endAfterTest(JSON.parse(outcome.text));
  return {outcome, agent, strays, alive: [agent, ...strays].filter(isAlive)};
}

describe.each(TABLES)('with the $name table', ({name, table}) => {
  const daemons = name === 'procfs' ? ['daemon', 'bareDaemon', 'unmarkedOrphan'] : ['daemon', 'unmarkedOrphan'];

  test('an agent that completes and then ignores EOF and SIGTERM is killed', async () => {
    const {outcome, agent, alive} = await run({table: table()}, {ending: 'stay'});
    expect(outcome).toMatchObject(COMPLETED);
    expect(outcome.process).toMatchObject({exit: {signal: 'SIGKILL'}, reaped: [{pid: agent}]});
    expect(alive).toEqual([]);
  });

  test('a grandchild that holds stdout open is reaped, not waited for', async () => {
    const plan = {leave: ['holdsStdout'], ending: 'exit'};
    const {outcome, strays, alive} = await run({table: table()}, plan, {teardownMs: 600_000});
    expect(outcome).toMatchObject(COMPLETED);
    expect(outcome.process.reaped).toEqual([
      {pid: strays[0], command: expect.stringMatching(/^sleep 120$|setTimeout/)},
    ]);
    expect(alive).toEqual([]);
  });

  test('daemons that a tool left are reaped', async () => {
    const {outcome, strays, alive} = await run({table: table()}, {leave: daemons});
    expect(outcome).toMatchObject(COMPLETED);
    expect(pidsOf(outcome.process.reaped)).toEqual(expect.arrayContaining(strays));
    expect(outcome.process.evidence.includes('resource-limit-tag')).toBe(name === 'procfs');
    expect(alive).toEqual([]);
  });

  test('the children of an agent that crashes are all reaped', async () => {
    const plan = {leave: [...daemons, 'child', 'stubborn', 'holdsStdout'], ending: 'crash'};
    const {outcome, strays, alive} = await run({table: table()}, plan);
    expect(outcome).toMatchObject({kind: 'result', error: {code: 'AGENT_EXITED'}, process: {range: 'empty'}});
    expect(pidsOf(outcome.process.reaped)).toEqual(sorted(strays));
    expect(alive).toEqual([]);
  });

  test("a call that ends leaves its neighbour's processes alone", async () => {
    const bridge = standIn('process/agent', {table: table()});
    const [first, second] = [0, 1].map(() => bridge.start(request({leave: daemons, ending: 'work'})));
    const texts = await Promise.all([nextEvent(first, 'text'), nextEvent(second, 'text')]);
    const [ours, theirs] = texts.map(({text}) => endAfterTest(JSON.parse(text)));
    first.cancel();
    expect(await first.outcome).toMatchObject(CANCELLED);
    expect(ours.filter(isAlive)).toEqual([]);
    expect(theirs.filter(isAlive)).toEqual(theirs);
  });
});

test.each([
  ['cannot be read', () => procfsTable('/no/such/proc'), /ENOENT/],
  ['has no ps', () => psTable('/no/such/ps'), /ENOENT/],
  ['is empty', () => psTable('true'), /does not show this process/],
  ['hangs', () => ({...systemTable(), list: () => new Promise(() => {})}), /took too long/],
])('a process table that %s is a teardown failure that keeps the answer', async (_, table, why) => {
  const {outcome, alive} = await run({table: table()}, {ending: 'stay'}, {teardownMs: 1500});
  expect(outcome).toMatchObject({
    kind: 'teardown-failure',
    turn: 'completed',
    error: {code: 'TEARDOWN_FAILED', message: expect.stringMatching(why)},
    process: {range: 'unobservable'},
  });
  expect(alive).toEqual([]);
});

test.each([
  ['/no/such/agent', '/no/such/agent does not exist'],
  ['no-such-agent', '"no-such-agent" was not found on PATH'],
  ['/etc/passwd', '/etc/passwd is not executable'],
])('a program that cannot start is named: %s', async (bin, problem) => {
  expect(await standIn('process/agent', {providers: [codex({bin})]}).run(request({}))).toMatchObject({
    error: {code: 'SPAWN_FAILED', message: expect.stringContaining(problem)},
    process: {range: 'empty', exit: null},
  });
});

test('a folder that does not exist is refused by name', async () => {
  await expect(standIn('process/agent').run(request({}, {cwd: '/no/such/folder'}))).rejects.toMatchObject({
    code: 'INVALID_REQUEST',
    message: expect.stringContaining('/no/such/folder'),
  });
});

describe('a call is cancelled once, and nothing is left,', () => {
  async function cancelled(cancelOn, more = {}) {
    const pids = [];
    const onFact = fact => {
      if (fact.type === 'spawned') pids.push(...endAfterTest([fact.pid]));
      if (fact.type === cancelOn) queueMicrotask(() => [call.cancel(), call.cancel()]);
    };
    const call = standIn('process/agent', {onFact}).start(request({ending: 'work'}, more));
    const endings = [];
    for await (const {type} of call) if (type === 'turn' || type === 'outcome') endings.push(type);
    expect(await call.outcome).toMatchObject(CANCELLED);
    expect(endings).toEqual(['turn', 'outcome']);
    expect(pids.filter(isAlive)).toEqual([]);
    return pids;
  }

  test('when its signal is already aborted', async () => {
    expect(await cancelled(undefined, {signal: AbortSignal.abort()})).toEqual([]);
  });

  test.each(['launch', 'spawned', 'frame-in'])('when cancel comes twice at the %s fact', async type => {
    await cancelled(type);
  });
});
