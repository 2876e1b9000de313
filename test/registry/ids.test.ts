import {readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {agentFlags, commandLine, scratchFolder} from '../rig/command.js';
import {nextEvent, standIn} from '../rig/stand-in.js';

function setUp() {
  const cwd = scratchFolder();
  return {
    cwd,
    bridge: () => standIn('journal/counts-runs', {stateDir: join(cwd, 'state')}),
    request: {provider: 'codex', prompt: 'Done', id: 'one', cwd},
    go: () => writeFileSync(join(cwd, 'go'), ''),
    runs: () => readFileSync(join(cwd, 'runs'), 'utf8').split('\n').length - 1,
  };
}

test('20 processes on one fresh state directory store 20 outcomes', async () => {
  const cli = commandLine();
  const ids = Array.from({length: 20}, (_, index) => `call-${index}`);
  const results = await Promise.all(ids.map(id => cli(['run', 'codex', `say ${id}`, '--label', id, ...agentFlags()])));
  expect(results.map(({stdout, stderr}) => stdout + stderr)).toEqual(ids);
  const listed = JSON.parse((await cli(['list', '--json'])).stdout);
  expect(
    listed
      .filter(call => call.ok)
      .map(call => call.label)
      .sort(),
  ).toEqual(ids.sort());
});

test('ten processes with one id run the agent once', async () => {
  const {cwd, go, runs} = setUp();
  const cli = commandLine({HOME: cwd});
  go();
  const args = ['run', 'codex', 'Done', '--id', 'one', '--json', ...agentFlags('journal/counts-runs')];
  const outcomes = (await Promise.all(Array.from({length: 10}, () => cli(args)))).map(({stdout}) => JSON.parse(stdout));
  expect(outcomes[0]).toMatchObject({ok: true, text: 'Done'});
  expect(outcomes).toEqual(Array(10).fill(outcomes[0]));
  expect(runs()).toBe(1);
});

test("a joiner's cancel and deadline end only its own wait", async () => {
  const {bridge, request, go, runs} = setUp();
  const owner = bridge().start(request);
  await nextEvent(owner, 'text');
  const [leaves, stays] = [bridge().start(request), bridge().start(request)];
  await nextEvent(leaves, 'text');
  expect(leaves.steer('Turn left')).toBe(false);
  leaves.cancel();
  expect(await leaves.outcome).toMatchObject({
    turn: 'cancelled',
    text: 'Working',
    warnings: [expect.stringContaining('goes on')],
  });
  expect(await bridge().run({...request, timeoutMs: 50})).toMatchObject({
    kind: 'timeout',
    error: {code: 'TOOL_TIMEOUT', message: expect.stringContaining('the call with this id goes on')},
    process: {range: 'unobservable', evidence: []},
  });
  go();
  expect(await stays.outcome).toEqual(await owner.outcome);
  expect(await bridge().get('one')).toMatchObject({ok: true, text: 'Done'});
  expect(runs()).toBe(1);
});

test('a stored failure is final, and another request under its id is a conflict', async () => {
  const {bridge, request, cwd, runs} = setUp();
  const calls = bridge();
  const first = calls.start({...request, schema: {type: 'string', title: 'x'}});
  await nextEvent(first, 'text');
  first.cancel();
  const same = {...request, schema: {title: 'x', type: 'string'}, cwd: join(cwd, 'link'), timeoutMs: 60_000};
  symlinkSync(cwd, same.cwd);
  expect(await calls.run(same)).toEqual(await first.outcome);
  const changes = {prompt: 'x', cwd: '/', model: 'x', permissions: 'full', resume: 'x', schema: {}, instructions: 'x'};
  for (const [key, value] of Object.entries(changes)) {
    expect((await calls.run({...same, [key]: value})).error.code, key).toBe('ID_CONFLICT');
  }
  expect(await calls.get('one')).toEqual(await first.outcome);
  expect(runs()).toBe(1);
});

test('the command exits 2 for a conflict and for an unknown id, and prune frees an id', async () => {
  const cli = commandLine();
  const run = prompt => cli(['run', 'codex', prompt, '--id', 'one', ...agentFlags()]);
  await run('say a');
  expect((await run('say b')).exitCode).toBe(2);
  expect((await cli(['show', 'two'])).exitCode).toBe(2);
  expect((await cli(['prune', '--older-than', '1d'])).stdout).toBe('Deleted 0 calls.\n');
  expect((await cli(['prune', '--older-than', '0'])).stdout).toBe('Deleted 1 call.\n');
  expect((await run('say b')).stdout).toBe('b');
});

test('an id is refused where there is no journal', () => {
  expect(() => standIn('turn/obeys').start({provider: 'codex', prompt: 'x', id: 'one'})).toThrow(/needs the journal/);
});
