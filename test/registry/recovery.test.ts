/** @module-tag procfs */
import {spawn} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {once} from 'node:events';
import {readdirSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test, vi} from 'vitest';
import {openDatabase} from '../../src/store/sqlite.js';
import {endAfterTest, guardiansWith, jsonLines, PATIENCE} from '../rig/processes.js';
import {AGENT, site} from '../rig/site.js';
import {fixture, isAlive} from '../rig/stand-in.js';

async function frozenHost(stage, prompt, schema?) {
  const {cli, stateDir, sql} = site();
  const env = {PATH: process.env.PATH, TEST_HOST: randomUUID()};
  const args = [fixture('journal/host-freezes'), stateDir, stage, prompt, ...(schema ? [JSON.stringify(schema)] : [])];
  const host = spawn(process.execPath, args, {env, stdio: ['ignore', 'pipe', 'inherit']});
  endAfterTest([host.pid]);
  const pids = endAfterTest(await jsonLines(host.stdout)());
  const guardians = () => guardiansWith(`TEST_HOST=${env.TEST_HOST}`);
  const ask = (...words) => cli(words);
  return {
    host,
    pids,
    sql,
    ask,
    json: async (...words) => JSON.parse((await ask(...words, '--json')).stdout),
    async kill({withGuardian = false} = {}) {
      if (!withGuardian) {
        for (const pid of guardians()) process.kill(pid, 'SIGKILL');
        await vi.waitFor(() => expect(guardians()).toEqual([]), PATIENCE);
      }
      host.kill('SIGKILL');
      await once(host, 'exit');
    },
  };
}

describe.each([true, false])('a killed host, guardian: %s', withGuardian => {
  test.each([
    ['before the spawn', 'hold', {error: {code: 'HOST_LOST'}, text: ''}],
    ['mid-turn', 'hold', {error: {code: 'HOST_LOST'}, text: 'Half', sessionId: 'thread-1'}],
    ['after the verdict', 'Done', {ok: true, text: 'Done'}],
    ['mid-teardown', 'Done', {ok: true, text: 'Done'}],
  ])('%s: show gives the outcome, and nothing is left', async (stage, prompt, expected) => {
    const {kill, pids, sql, json} = await frozenHost(stage, prompt);
    expect(pids.filter(isAlive)).toHaveLength(stage === 'before the spawn' ? 0 : 2);
    await kill({withGuardian});
    if (withGuardian) await vi.waitFor(() => expect(sql('SELECT state FROM calls')[0].state).toBe('settled'), PATIENCE);
    const outcome = await json('show', 'one');
    expect(outcome).toMatchObject({kind: 'result', process: {range: 'empty'}, ...expected});
    expect(outcome.process.reaped.map(({pid}) => pid)).toEqual(expect.arrayContaining(pids.slice(1)));
    expect(pids.filter(isAlive)).toEqual([]);
  });
});

test.for([10, 1_000_000])(
  'a first call with %i characters is recorded if its host dies at the spawn',
  async (length, context) => {
    const {node, sql} = site(context);
    expect(await node([fixture('journal/host-dies-at-the-spawn'), String(length)])).toMatchObject({signal: 'SIGKILL'});
    await vi.waitFor(
      () => expect(sql(`SELECT brief_outcome ->> 'code' AS code FROM calls`)).toEqual([{code: 'HOST_LOST'}]),
      PATIENCE,
    );
  },
);

test('what a host has sent is stored though the journal was locked until after its death', async context => {
  const {node, json, stateDir} = site(context);
  await json(['run', 'codex', 'say First', ...AGENT]);
  const sockets = () => readdirSync(stateDir, {recursive: true, withFileTypes: true}).filter(file => file.isSocket());
  await vi.waitFor(() => expect(sockets()).toEqual([]), PATIENCE);
  const other = openDatabase(join(stateDir, 'journal.sqlite'), {timeout: 10_000});
  context.onTestFinished(() => other.close());
  other.exec('BEGIN IMMEDIATE');

  expect(await node([fixture('journal/host-dies-at-the-spawn'), '10'])).toMatchObject({signal: 'SIGKILL'});
  // The journal's process listens only after it has tried the write.
  await vi.waitFor(() => expect(sockets()).toHaveLength(1), PATIENCE);
  other.exec('ROLLBACK');

  await vi.waitFor(async () => expect(await json(['list'])).toMatchObject({0: {code: 'HOST_LOST'}}), PATIENCE);
});

test('recovery checks a recorded answer against its schema', async () => {
  const {kill, json} = await frozenHost('before the check', '{"n": 1}', {
    type: 'object',
    properties: {n: {type: 'number'}},
    required: ['n'],
  });
  await kill();
  expect(await json('show', 'one')).toMatchObject({ok: true, structured: {n: 1}});
});

test('a pattern that never ends holds up neither recovery nor list', async () => {
  const answer = '"This is a plain sentence of some length that ends in a mark!"';
  const {kill, json} = await frozenHost('before the check', answer, {type: 'string', pattern: '^([A-Za-z0-9]+ ?)*$'});
  await kill();
  expect(await json('list')).toMatchObject([{id: 'one', state: 'settled', code: 'OUTPUT_INVALID'}]);
  expect(await json('show', 'one')).toMatchObject({
    text: answer,
    error: {message: expect.stringContaining('not finish')},
  });
});

test('a living host is left alone, and a dead one is never listed as running', async () => {
  const {host, kill, pids, json, ask} = await frozenHost('mid-turn', 'hold');
  expect(await json('recover')).toEqual([]);
  expect(await json('show', 'one')).toEqual({id: 'one', state: 'running', hostPid: host.pid, agentPid: pids[0]});
  expect(pids.filter(isAlive)).toEqual(pids);
  await kill();
  expect(await json('list')).toMatchObject([{id: 'one', state: 'settled', code: 'HOST_LOST', prompt: 'hold'}]);
  expect((await ask('show', 'one')).stdout).toMatch(
    /spawned pid.*shell: sleep 120.*host was found lost.*sigterm.*reaped \d+: sleep 120.*range: empty.*Half/s,
  );
});

test('processes that recover one call at once agree on its outcome', async () => {
  const {kill, json} = await frozenHost('mid-turn', 'hold');
  await kill();
  const [first, ...others] = await Promise.all([1, 2, 3].map(() => json('show', 'one')));
  expect(others).toEqual([first, first]);
});

test("after a reboot the call is settled, and the recorded pids, now strangers', are not signalled", async () => {
  const {kill, pids, sql, json} = await frozenHost('mid-turn', 'hold');
  await kill();
  sql(`UPDATE calls SET host = json_set(host, '$.boot', 'an earlier one')`);
  expect(await json('show', 'one')).toMatchObject({error: {code: 'HOST_LOST'}, process: {evidence: ['reboot']}});
  expect(pids.filter(isAlive)).toEqual(pids);
});

test.each([`'$.boot', 'other', '$.machine', 'other'`, `'$.pidNamespace', 'other'`])(
  'a call from elsewhere (%s) is not judged dead from here',
  async change => {
    const {kill, pids, sql, json} = await frozenHost('mid-turn', 'hold');
    await kill();
    sql(`UPDATE calls SET host = json_set(host, ${change})`);
    expect(await json('show', 'one')).toMatchObject({state: 'running', elsewhere: true});
    expect(pids.filter(isAlive)).toEqual(pids);
  },
);
