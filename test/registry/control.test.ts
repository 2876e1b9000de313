import {chmodSync, readdirSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {printedEvent} from '../rig/command.js';
import {stateOf} from '../rig/processes.js';
import {AGENT, site, untilFrozen, untilGone} from '../rig/site.js';
import {completed, isAlive, standIn} from '../rig/stand-in.js';

test('--for ends the waiting alone, and --events follows a call from its start', async context => {
  const {holding, json, cli} = site(context);
  const {id, hostPid} = await holding();
  expect(await json(['wait', id, '--for', '100ms'])).toMatchObject({exitCode: 75, state: 'running', hostPid});
  const follower = cli(['wait', id, '--events']);
  await printedEvent(follower, 'text');
  expect(await cli(['steer', id, 'Done'])).toMatchObject({exitCode: 0});
  const {stdout, exitCode} = await follower;
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout.split('\n').at(-1))).toMatchObject({type: 'outcome', outcome: completed('Done')});
  expect(await cli(['steer', id, 'Late'])).toMatchObject({exitCode: 1});
  expect(await json(['cancel', id])).toMatchObject({...completed('Done'), exitCode: 0});
});

test('cancel reaches a host through a private folder, even one with a long path', async context => {
  const {holding, json, stateDir} = site(context, 'long'.repeat(40));
  const {id, hostPid, agentPid} = await holding();
  const hosts = join(stateDir, 'hosts');
  expect(statSync(hosts).mode & 0o777).toBe(0o700);
  expect(readdirSync(hosts)).toHaveLength(1);
  const outcome = await json(['cancel', id]);
  expect(outcome).toMatchObject({turn: 'cancelled', text: 'Half', process: {range: 'empty'}, exitCode: 0});
  expect(JSON.stringify(outcome)).not.toContain('taken over');
  expect(await json(['wait', id])).toMatchObject({exitCode: 130});
  await untilGone(hostPid, agentPid);
  expect(readdirSync(hosts)).toEqual([]);
});

test('the calls of one bridge share a socket, and an order reaches only the call that it names', async context => {
  const {json, until, stateDir} = site(context);
  const bridge = standIn('background/steerable', {stateDir, maxConcurrent: 2});
  const calls = [];
  for (const [id, state] of Object.entries({a: 'running', b: 'running', c: 'queued'})) {
    calls.push(bridge.start({provider: 'codex', prompt: 'hold', id}));
    await until(id, state);
  }
  expect(readdirSync(join(stateDir, 'hosts'))).toHaveLength(1);
  expect(await json(['cancel', 'c'])).toMatchObject({error: {message: 'The call was cancelled.'}, text: ''});
  await json(['steer', 'b', 'Second']);
  await json(['steer', 'a', 'First']);
  expect(await Promise.all(calls.map(async call => (await call.outcome).text))).toEqual(['First', 'Second', '']);
});

test('a folder that others can enter is no reason to take a live host over', async context => {
  const {holding, cli, stateDir} = site(context);
  const {id, hostPid} = await holding(['--name', 'job']);
  chmodSync(join(stateDir, 'hosts'), 0o755);
  for (const words of [
    ['run', 'codex', 'say New', ...AGENT, '--detach', '--name', 'job'],
    ['cancel', id],
  ]) {
    expect(await cli(words)).toMatchObject({failed: true, stderr: expect.stringContaining('chmod 700')});
  }
  expect(isAlive(hostPid)).toBe(true);
});

test('an unknown id is refused', async context => {
  const {cli} = site(context);
  for (const words of [
    ['wait', 'no'],
    ['cancel', 'no'],
    ['steer', 'no', 'text'],
  ]) {
    expect(await cli(words)).toMatchObject({exitCode: 2});
  }
});

test.concurrent('a frozen worker is left alone by wait and recover, and killed by cancel', async context => {
  const {holding, json, cli} = site(context);
  const {id, hostPid, agentPid} = await holding();
  process.kill(hostPid, 'SIGSTOP');
  await cli(['recover']);
  expect(await json(['wait', id, '--for', '300ms'])).toMatchObject({exitCode: 75, state: 'running'});
  expect(await json(['cancel', id])).toMatchObject({turn: 'cancelled', process: {range: 'empty'}, exitCode: 0});
  await untilGone(hostPid, agentPid);
});

test.concurrent('any other frozen host is never signalled, and wakes to the stored outcome', async context => {
  const {json, cli, until} = site(context);
  const host = cli(['run', 'codex', 'hold', ...AGENT, '--id', 'one', '--json']);
  const {agentPid} = await until('one', 'running');
  host.kill('SIGSTOP');
  await untilFrozen(host.pid);
  const outcome = await json(['cancel', 'one']);
  expect(outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  expect([isAlive(agentPid), stateOf(host.pid)]).toEqual([false, 'T']);
  host.kill('SIGCONT');
  expect(JSON.parse((await host).stdout)).toMatchObject({turn: 'cancelled'});
  expect(await json(['wait', 'one'])).toEqual({...outcome, exitCode: 130});
});

test.concurrent('text that was reported as not taken is not delivered when the host wakes', async context => {
  const {holding, json, cli} = site(context);
  const {id, hostPid} = await holding();
  process.kill(hostPid, 'SIGSTOP');
  expect(await cli(['steer', id, 'Stale'])).toMatchObject({exitCode: 1});
  process.kill(hostPid, 'SIGCONT');
  await cli(['steer', id, 'Fresh']);
  expect(await json(['wait', id])).toMatchObject(completed('Fresh'));
});
