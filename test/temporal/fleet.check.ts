import {mkdirSync, symlinkSync, writeFileSync} from 'node:fs';
import {basename, delimiter, join, resolve} from 'node:path';
import {execa} from 'execa';
import fc from 'fast-check';
import {expect, onTestFinished, test, vi} from 'vitest';
import {temporalFolder} from '../../tools/fleet.js';
import {blocksIn} from '../docs/pages.js';
import {setUpModel} from '../rig/real-agents.js';
import {agentsOn, PATIENCE, savesIn, untilSaved, withServer} from './rig.js';

const temporal = withServer();

test("an agent's failure and a deadline are outcomes, a refusal fails the workflow, and none is tried again", async () => {
  const fleet = temporal.fleetOf();
  await fleet.add();
  const ending = async request => {
    const handle = await fleet.start({provider: 'codex', ...request});
    const result = await handle.result().catch(({cause}) => cause.cause ?? cause);
    const {events} = await handle.fetchHistory();
    return {
      result,
      attempt: events.find(event => event.activityTaskStartedEventAttributes)?.activityTaskStartedEventAttributes
        .attempt,
    };
  };
  expect(await ending({prompt: 'refuse'})).toMatchObject({result: {error: {code: 'TURN_FAILED'}}, attempt: 1});
  expect(await ending({prompt: 'hold', timeoutMs: 3000})).toMatchObject({result: {kind: 'timeout'}, attempt: 1});
  const refused = {result: {type: 'INVALID_REQUEST', nonRetryable: true}};
  expect(await ending({prompt: 'say hi', check: 'true'})).toMatchObject({...refused, attempt: 1});
  for (const more of [{id: 'one'}, {timeoutMs: '1m'}, {prompt: 'x'.repeat(1.6 * 2 ** 20)}])
    expect(await ending({prompt: 'say hi', ...more})).toMatchObject({...refused, attempt: undefined});
});

test('an activity that an operator resets goes on from its newest save', async () => {
  const fleet = temporal.fleetOf();
  // Each attempt adds its machine's name. The agent holds until it finds the cue.
  const cue = join(fleet.folder, 'cue');
  const prompt = `each basename "$HOME" >> machines\nhold without ${cue}\nsay Done`;
  const handle = await fleet.start({provider: 'codex', prompt, permissions: 'full'}, {lostAfterMs: 8000});
  const names = [];
  for (const attempt of [1, 2, 3]) {
    const earlier = fleet.machines.at(-1);
    names.push(basename((await fleet.add()).home));
    earlier?.worker.kill('SIGTERM');
    await untilSaved(fleet, attempt, names.at(-1));
  }

  writeFileSync(cue, '');
  const activity = {namespace: 'default', execution: {workflowId: handle.workflowId}, id: '1'};
  await temporal.server.client.workflowService.resetActivity({...activity, resetHeartbeat: true});
  const {patch} = await handle.result();
  expect(patch.match(/(?<=^\+)machine-\w+/gm)).toEqual([...names, names[2]]);
  const {events} = await handle.fetchHistory();
  const started = events.find(event => event.activityTaskStartedEventAttributes).activityTaskStartedEventAttributes;
  expect(started.attempt).toBeLessThan(3);
});

test("the wait in Temporal's queue counts against the deadline, by the server's clock", async () => {
  const fleet = temporal.fleetOf();
  const only = await fleet.add(1);
  const busy = await fleet.start({provider: 'codex', prompt: 'hold', timeoutMs: 6000});
  await vi.waitUntil(() => agentsOn(only).length > 0, PATIENCE);
  const queued = await fleet.start({provider: 'codex', prompt: 'say Done', timeoutMs: 2000});
  expect(await Promise.all([busy.result(), queued.result()])).toMatchObject([{kind: 'timeout'}, {kind: 'timeout'}]);
});

test('200 calls over three workers that are killed at random: each has one outcome, with all its edits', async () => {
  const fleet = temporal.fleetOf();
  const machines = await Promise.all([0, 1, 2].map(() => fleet.add(3)));
  const prompts = Array.from(
    {length: 200},
    (_, n) => `run echo ${n} > a\nrun sleep 0.${n % 7}\nrun echo ${n} > b\nsay ${n}`,
  );
  const handles = await Promise.all(
    prompts.map(prompt => fleet.start({provider: 'codex', prompt, permissions: 'full'}, {lostAfterMs: 5000})),
  );
  let ended = 0;
  const results = Promise.all(handles.map(handle => handle.result().finally(() => ended++)));
  const victims = fc.sample(fc.nat(2), {seed: 1, numRuns: 9});
  for (const [round, victim] of victims.entries()) {
    await vi.waitUntil(() => ended >= round * 20 && (ended === 200 || agentsOn(machines[victim]).length > 0), PATIENCE);
    machines[victim].worker.kill('SIGKILL');
    machines[victim] = await fleet.add(3, machines[victim].home);
  }

  let moved = 0;
  for (const [n, outcome] of (await results).entries()) {
    expect(outcome, outcome.warnings.join(' ')).toMatchObject({
      ok: true,
      text: String(n),
      changes: {files: [{path: 'a'}, {path: 'b'}]},
    });
    expect(outcome.patch.match(/^\+\d+$/gm)).toEqual([`+${n}`, `+${n}`]);
    const {events} = await handles[n].fetchHistory();
    expect(events.filter(event => event.activityTaskCompletedEventAttributes)).toHaveLength(1);
    if (events.some(event => event.activityTaskStartedEventAttributes?.attempt > 1)) moved++;
  }
  console.log(`${moved} of 200 calls moved`);
  expect(moved).toBeGreaterThan(0);
  const texts = Object.values(savesIn(fleet)).flatMap(({outcome}) => outcome?.text ?? []);
  expect(new Set(texts).size).toBe(200);
  await vi.waitFor(() => expect(machines.flatMap(agentsOn)).toEqual([]), PATIENCE);
});

test('the example shows every task finish', async () => {
  const PATH = [temporalFolder(), process.env.PATH].join(delimiter);
  const {stdout} = await execa(process.execPath, ['examples/fleet/main.mjs'], {env: {PATH}, extendEnv: false});
  const endings = ['a', 'a', 'b', 'b'].map(name => `Done. (begun-on-${name}, ended-on-b)`);
  expect(
    stdout
      .replace(/\.\d/g, '')
      .match(/(?<=^task \d, [\w-]+: ).*/gm)
      .sort(),
  ).toEqual(endings);
  expect(stdout).toMatch(/waits on a timer.*\n\nDo task 4\nDo task 3\nDo task 2\nDo task 1\nFirst/s);
});

test("the manual's workflow and worker run as they stand", async () => {
  const {model, cwd} = await setUpModel();
  const {address, client} = temporal.server;
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/subagent-bridge'));
  symlinkSync(resolve('node_modules/@temporalio'), join(cwd, 'node_modules/@temporalio'));
  for (const {code} of blocksIn('js').filter(({place}) => place.startsWith('docs/temporal.md')))
    writeFileSync(join(cwd, /\w+\.mjs/.exec(code)[0]), code);
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({scripts: {test: 'test -e fixed'}}));
  const env = {
    ...model.env,
    PATH: [resolve('node_modules/.bin'), model.env.PATH].join(delimiter),
    TEMPORAL_ADDRESS: address,
  };
  const run = execa({cwd, env: {...env, npm_config_update_notifier: 'false'}, extendEnv: false});
  await run('sh', [
    '-c',
    'git init -q && git add package.json && git -c user.name=Test -c user.email= commit -qm First',
  ]);
  const worker = run(process.execPath, ['worker.mjs']);
  onTestFinished(() => worker.kill() && worker);
  const patch = await client.workflow.execute('fix', {
    taskQueue: 'agents',
    workflowId: 'fix',
    args: ['RUN echo yes > fixed'],
  });
  expect(patch).toContain('+yes');
});
