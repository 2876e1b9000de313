import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {stateOf} from '../rig/processes.js';
import {AGENT, site, untilFrozen, untilGone, workerFault} from '../rig/site.js';
import {completed, fixture, isAlive, standIn} from '../rig/stand-in.js';

const NAME = ['--name', 'job'];
const CLAIM = ['run', 'codex', 'say New', ...AGENT, ...NAME];
const heldBy = id => ({exitCode: 75, error: {code: 'NAME_HELD', message: expect.stringContaining(id)}});

test.for([
  ['running', []],
  ['preparing', ['--prepare', 'sleep 100']],
])('a holder that is %s keeps its name until it ends', async ([state, flags], context) => {
  const {detach, json, until} = site(context);
  const {id} = await detach('hold', [...NAME, ...flags]);
  await until(id, state);
  expect(await json(CLAIM)).toMatchObject(heldBy(id));
  expect(await detach('say New', NAME)).toMatchObject({state: 'failed', code: 'NAME_HELD', exitCode: 75});
  expect(await json(['show', id])).toMatchObject({state});
  await json(['cancel', id]);
  expect(await json(CLAIM)).toMatchObject(completed('New'));
});

test('a queued holder keeps its name', async context => {
  const {json, until, stateDir} = site(context);
  const bridge = standIn('turn/obeys', {stateDir, maxConcurrent: 1});
  const first = bridge.start({provider: 'codex', prompt: 'hold'});
  await until(first.id, 'running');
  const {id} = bridge.start({provider: 'codex', prompt: 'hold', name: 'job'});
  await until(id, 'queued');
  expect(await json(CLAIM)).toMatchObject(heldBy(id));
});

test('racing claims on the name of a dead worker give one winner', async context => {
  const {holding, detach, json} = site(context);
  process.kill((await holding(NAME)).hostPid, 'SIGKILL');
  const claims = await Promise.all([1, 2, 3].map(() => detach('hold', NAME)));
  expect(claims.map(({exitCode}) => exitCode).sort()).toEqual([0, 75, 75]);
  const winner = claims.find(({exitCode}) => exitCode === 0);
  expect(await json(['cancel', winner.id])).toMatchObject({turn: 'cancelled'});
});

test.concurrent('a frozen worker is reaped, and the claim starts', async context => {
  const {holding, json} = site(context);
  const {id, hostPid, agentPid} = await holding(NAME);
  process.kill(hostPid, 'SIGSTOP');
  expect(await json(CLAIM)).toMatchObject(completed('New'));
  expect(isAlive(agentPid)).toBe(false);
  await untilGone(hostPid);
  expect(await json(['show', id])).toMatchObject({error: {code: 'HOST_LOST'}, process: {range: 'empty'}});
});

test.concurrent('a holder that answers only the fourth probe is left alone', async context => {
  const {holding, json, home} = site(context);
  const {id} = await holding(NAME, {env: workerFault('ignores 3')});
  expect(await json(CLAIM)).toMatchObject(heldBy(id));
  expect(readFileSync(join(home, 'probes'), 'utf8')).toHaveLength(4);
  expect(await json(['show', id])).toMatchObject({state: 'running'});
});

test.concurrent('a holder that runs but answers nothing is asked five times', async context => {
  const {holding, json, home} = site(context);
  const {hostPid} = await holding(NAME, {env: workerFault('ignores 99')});
  expect(await json(CLAIM)).toMatchObject(completed('New'));
  expect(readFileSync(join(home, 'probes'), 'utf8')).toHaveLength(5);
  await untilGone(hostPid);
});

test.concurrent('a host that wakes after it lost its name launches nothing', async context => {
  const {node, json, home} = site(context);
  const host = node([fixture('background/host-sleeps')]);
  await untilFrozen(host.pid);
  expect(await json(CLAIM)).toMatchObject(completed('New'));
  expect(stateOf(host.pid)).toBe('T');
  host.kill('SIGCONT');
  expect(JSON.parse((await host).stdout)).toMatchObject({error: {code: 'HOST_LOST'}});
  expect(existsSync(join(home, 'launched'))).toBe(false);
});
