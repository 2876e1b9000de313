import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {commandLine} from '../../rig/command.js';
import {PATIENCE, systemTable} from '../../rig/processes.js';
import {site} from '../../rig/site.js';
import {completed, failed, isAlive} from '../../rig/stand-in.js';

const LEAVES_ONE = 'sleep 120 & echo $! > pid; until [ -e go ]; do sleep 0.05; done';
const refusal = {error: {code: 'NO_CAPACITY', message: expect.stringContaining('stuck')}};

/** The call `stuck`, whose prepare command leaves a process that its bridge may not signal. */
async function withStray(options = {}, meanwhile = (_bridge, _place) => {}) {
  const place = site();
  const signal = () => {
    throw Object.assign(new Error('Not permitted'), {code: 'EPERM'});
  };
  const table = Object.assign(systemTable(), {signal});
  const first = place.bridge({table, ...options});
  const running = first.run(place.request({id: 'stuck', prepare: LEAVES_ONE, teardownMs: 1500}));
  const stray = await place.pid();
  const other = await meanwhile(first, place);
  writeFileSync(join(place.cwd, 'go'), '');
  return {...place, stray, other, outcome: await running};
}

const queue =
  more =>
  async (bridge, {request, sql}) => {
    const call = bridge.start(request(more));
    await vi.waitFor(() => expect(sql("SELECT id FROM calls WHERE state = 'queued'")).toHaveLength(1), PATIENCE);
    return call;
  };

test('an unconfirmed prepare starts no agent, and holds a place in later bridges until it is found empty', async () => {
  const {outcome, bridge, request, stray, sql, attempts, home} = await withStray();
  expect(outcome).toMatchObject({kind: 'teardown-failure', error: {cause: {reason: 'unconfirmed'}}});
  expect(sql('SELECT state FROM preparations')).toEqual([{state: 'unconfirmed'}]);
  expect(attempts()).toEqual([]);

  const later = bridge({maxConcurrent: 1});
  expect(await later.run(request({cwd: home}))).toMatchObject(refusal);
  expect(sql('SELECT id FROM calls')).toEqual([{id: 'stuck'}]);
  expect(await bridge({maxConcurrent: 2}).run(request({cwd: home}))).toMatchObject(completed('Done'));
  expect(isAlive(stray)).toBe(true);

  process.kill(stray, 'SIGKILL');
  await vi.waitFor(() => expect(isAlive(stray)).toBe(false), PATIENCE);
  expect(await later.run(request({cwd: home}))).toMatchObject(completed('Done'));
  expect(await later.run(request({prepare: LEAVES_ONE}))).toMatchObject(failed('PREPARE_FAILED'));
});

test('an unconfirmed range keeps its folder from writers, but not from readers', async () => {
  const {bridge, request} = await withStray();
  for (const writer of [{permissions: 'workspace-write'}, {prepare: LEAVES_ONE, reprepare: 'stuck'}])
    expect(await bridge().run(request(writer))).toMatchObject(refusal);
  expect(await bridge().run(request())).toMatchObject(completed('Done'));
});

test('a queued call fails as soon as the last place is lost', async () => {
  const {other} = await withStray({maxConcurrent: 1}, queue({}));
  expect(await other.outcome).toMatchObject(refusal);
});

test('a call that was already waiting for the folder is kept out of it too', async () => {
  const {other, lines} = await withStray({}, queue({prepare: 'echo ran >> runs'}));
  expect(await other.outcome).toMatchObject(refusal);
  expect(lines('runs')).toEqual([]);
});

test('prune spares a call until its range is found empty', async () => {
  const {stateDir, stray} = await withStray();
  const prune = async () => (await commandLine()(['prune', '--older-than', '0', '--state-dir', stateDir])).stdout;
  expect(await prune()).toBe('Deleted 0 calls.\n');
  process.kill(stray, 'SIGKILL');
  await vi.waitFor(() => expect(isAlive(stray)).toBe(false), PATIENCE);
  expect(await prune()).toBe('Deleted 1 call.\n');
});
