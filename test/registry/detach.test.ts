import {execFile} from 'node:child_process';
import {readFileSync} from 'node:fs';
import {fileURLToPath} from 'node:url';
import {promisify} from 'node:util';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {agentFlags, CLI, commandLine} from '../rig/command.js';
import {endAfterTest, PATIENCE} from '../rig/processes.js';
import {codexBin, setUpModel} from '../rig/real-agents.js';
import {AGENT, site, untilFrozen, untilGone, workerFault} from '../rig/site.js';
import {completed, fixture} from '../rig/stand-in.js';

test('a detached run prints the id alone, and another process gets the answer', async context => {
  const {cli} = site(context);
  const {stdout: id, exitCode} = await cli(['run', 'codex', 'say Done', ...AGENT, '--detach']);
  expect(exitCode).toBe(0);
  expect(await cli(['wait', id])).toMatchObject({stdout: 'Done', exitCode: 0});
});

test('a worker that dies while loading fails the handoff, which names its log', async context => {
  const {detach, json} = site(context);
  const handoff = await detach('hold', [], {env: workerFault('dies')});
  expect(handoff).toMatchObject({state: 'failed', found: false, exitCode: 1, reason: expect.stringContaining('died')});
  expect(readFileSync(handoff.log, 'utf8')).toContain('a module is missing');
  expect(await json(['show', handoff.id])).toMatchObject({error: {code: 'HOST_LOST'}});
});

test('a call that fails before its turn is accepted fails the handoff', async context => {
  const handoff = await site(context).json(['run', 'codex', 'hold', '--bin', '/no/such/agent', '--detach']);
  expect(handoff).toMatchObject({state: 'failed', found: true, exitCode: 1, log: expect.any(String)});
  expect(handoff.reason).toContain('/no/such/agent');
});

test.for([10, 1_000_000])(
  'a worker that has written nothing is starting, whatever the store held, and still gets its %i characters',
  async (length, context) => {
    const {detach, json} = site(context);
    await json(['run', 'codex', 'say Old', ...AGENT, '--name', 'job']);
    const options = {env: workerFault('stalls'), input: 'say New'.padEnd(length)};
    const handoff = await detach('-', ['--name', 'job', '--handoff', '200ms'], options);
    expect(handoff).toMatchObject({state: 'starting', found: false, exitCode: 0});
    const {state, hostPid} = await json(['show', handoff.id]);
    expect(state).toBe('starting');
    await untilFrozen(hostPid);
    process.kill(hostPid, 'SIGCONT');
    expect(await json(['wait', handoff.id])).toMatchObject(completed('New'));
  },
);

test('a call that has begun to prepare is running, however long that takes', async context => {
  const {detach, json} = site(context);
  const handoff = await detach('hold', ['--prepare', 'sleep 100']);
  expect(handoff).toMatchObject({state: 'running', found: true, exitCode: 0});
  expect(await json(['cancel', handoff.id])).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
});

test.for(['wait', 'show', 'list'])('%s finds a killed worker lost', async (command, context) => {
  const {holding, cli} = site(context);
  const {id, hostPid, agentPid} = await holding();
  process.kill(hostPid, 'SIGKILL');
  await untilGone(hostPid);
  expect((await cli([command, ...(command === 'list' ? [] : [id]), '--json'])).stdout).toContain('HOST_LOST');
  await untilGone(agentPid);
});

test('a worker outlives the range that launched it', async context => {
  const {cli, json} = site(context);
  const inner = [process.execPath, CLI, 'run', 'codex', 'hold', ...AGENT, '--detach', '--id', 'inner'];
  const outer = await json(['run', 'codex', 'say Done', ...AGENT, '--prepare', `'${inner.join("' '")}'`]);
  expect(outer).toMatchObject(completed('Done'));
  await cli(['steer', 'inner', 'Alive']);
  expect(await json(['wait', 'inner'])).toMatchObject(completed('Alive'));
});

test('the library detaches data, refuses callbacks, and leaves the call running when it closes', async context => {
  const {home, stateDir} = site(context);
  const providers = [codex({bin: process.execPath, args: [fixture('background/steerable')]})];
  const request = {provider: 'codex', prompt: 'hold', cwd: home};
  const launcher = createBridge({providers, stateDir});
  await expect(launcher.detach({...request, onApproval: () => true})).rejects.toThrow('data only');
  await expect(launcher.detach({...request, signal: new AbortController().signal})).rejects.toThrow('data only');
  const {id, state} = await launcher.detach(request, {handoffMs: 40_000});
  await launcher.close();
  const other = createBridge({stateDir});
  context.onTestFinished(() => other.close());
  const {hostPid} = await other.wait(id, {signal: AbortSignal.abort()});
  endAfterTest([hostPid]);
  expect(state).toBe('running');
  expect(await other.steer(id, 'Done')).toBe(true);
  expect(await other.wait(id)).toMatchObject(completed('Done'));
  await untilGone(hostPid);
});

test.for(['command', 'connect'])(
  'a provider with a %s of its own is refused, not stripped of it',
  async (part, context) => {
    const provider = codex({bin: process.execPath, args: [fixture('turn/obeys')]});
    const wrapped = {...provider, [part]: (...given) => provider[part](...given)};
    const bridge = site(context).bridge({providers: [wrapped, {...provider, name: 'renamed'}]});
    await expect(bridge.detach({provider: 'codex', prompt: 'say Done'})).rejects.toThrow(/of your own.*dropped/);
    expect(await bridge.wait((await bridge.detach({provider: 'renamed', prompt: 'say Done'})).id)).toMatchObject(
      completed('Done'),
    );
  },
);

test('the real Codex is detached, loses its shell, is steered, and answers another process', async () => {
  const {model, cwd} = await setUpModel();
  const cli = commandLine(model.env);
  const run = [CLI, 'run', 'codex', 'HOLD thinking', '--bin', codexBin, '--detach', '--id', 'real'];
  const options = {cwd, env: model.env, extendEnv: false, detached: true, reject: false};
  // The shell hangs up on its own group, as a closing terminal would.
  const shell = await execa('/bin/sh', ['-c', '"$@" && kill -HUP 0', 'sh', process.execPath, ...run], options);
  expect(shell, shell.stderr).toMatchObject({stdout: 'real', signal: 'SIGHUP'});
  const {hostPid} = JSON.parse((await cli(['show', 'real', '--json'])).stdout);
  endAfterTest([hostPid]);
  await model.waitForRequest();
  expect(await cli(['steer', 'real', 'SAY steered'])).toMatchObject({exitCode: 0});
  expect(await cli(['wait', 'real'])).toMatchObject({stdout: 'steered', exitCode: 0});
  await untilGone(hostPid);
});

test('of six detached calls with two workers killed, each settles and no process is left', async () => {
  const script = fileURLToPath(new URL('../../dist/tools/checks/detached.js', import.meta.url));
  const {stdout} = await promisify(execFile)(process.execPath, [script, '6']);
  expect(JSON.parse(stdout)).toMatchObject({completed: 4, lost: 2, unsettled: 0, processesLeft: 0});
});

test('a host whose own folder has been deleted can still detach a call', async context => {
  expect(await site(context).node([fixture('background/detaches-from-nowhere')])).toMatchObject({stdout: 'Done'});
});

test('Ctrl-C while the launcher waits prints the id, and says that the call goes on', async context => {
  const {cli, json} = site(context);
  const launcher = cli([
    'run',
    'codex',
    'hold',
    ...agentFlags('turn/never-initializes'),
    '--detach',
    '--handoff',
    '50s',
  ]);
  const listed = async () => JSON.parse((await cli(['list', '--json'])).stdout);
  await expect.poll(listed, PATIENCE).toHaveLength(1);
  launcher.kill('SIGINT');
  const {stdout: id, stderr, exitCode} = await launcher;
  expect([exitCode, stderr]).toEqual([130, expect.stringContaining(`subagent-bridge cancel ${id}`)]);
  expect(await json(['cancel', id])).toMatchObject({id, turn: 'cancelled'});
});
