// A host in another container is imitated by changing its row. test/stress has one in a real pid namespace.
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {AGENT, site, untilFrozen} from '../rig/site.js';
import {completed, fixture, isAlive, nextEvent, standIn} from '../rig/stand-in.js';

const MOVE = `UPDATE calls SET host = json_set(host, '$.pidNamespace', 'other')`;
const ageBy = minutes => `UPDATE calls SET created_at = created_at - ${minutes * 60_000}`;
const UNSEEN = {kind: 'teardown-failure', error: {cause: {code: 'HOST_LOST'}}, process: {range: 'unobservable'}};
const CLAIM = ['run', 'codex', 'say New', ...AGENT, '--name', 'job', '--permissions', 'full'];

test.concurrent('a call is settled once its bound has long passed, and frees its name and its folder', async context => {
  const {holding, json, sql} = site(context);
  const flags = ['--id', 'one', '--name', 'job', '--permissions', 'full', '--timeout', '10m'];
  const {hostPid, agentPid} = await holding(flags);
  sql(MOVE);
  sql(ageBy(12));
  // It has only slept, if it still answers.
  expect(await json(['show', 'one'])).toMatchObject({state: 'running', elsewhere: true});
  process.kill(hostPid, 'SIGSTOP');
  sql(ageBy(-2));
  expect(await json(['show', 'one'])).toMatchObject({state: 'running'});

  sql(ageBy(2));
  expect(await json(CLAIM)).toMatchObject(completed('New'));

  expect(await json(['run', 'codex', 'hold', ...AGENT, ...flags])).toMatchObject({
    ...UNSEEN,
    text: 'Half',
    exitCode: 3,
  });
  expect(isAlive(agentPid)).toBe(true);
});

test.concurrent('recover --force settles it at once, and its host starts nothing when it wakes', async context => {
  const {node, json, sql, home} = site(context);
  const host = node([fixture('background/host-sleeps')]);
  await untilFrozen(host.pid);
  expect(await json(['recover', 'old', '--force'])).toMatchObject({
    exitCode: 2,
    error: {message: expect.stringContaining('cancel')},
  });
  sql(MOVE);
  expect(await json(['recover', '--force'])).toMatchObject({exitCode: 2});

  const {0: outcome, exitCode} = await json(['recover', 'old', '--force']);

  expect([outcome, exitCode]).toMatchObject([UNSEEN, 3]);
  expect(await json(CLAIM)).toMatchObject(completed('New'));
  host.kill('SIGCONT');
  expect(JSON.parse((await host).stdout)).toEqual(outcome);
  expect(existsSync(join(home, 'launched'))).toBe(false);
});

test('a living host is told that its call was settled by force, and ends its agent', async context => {
  const {stateDir, json, sql, cwd} = site(context);
  const calls = standIn('turn/obeys', {stateDir});
  const call = calls.start({provider: 'codex', prompt: 'hold', id: 'one', cwd});
  const {pid} = await nextEvent(call, 'started');
  sql(MOVE);
  await json(['recover', 'one', '--force']);
  expect(await call.outcome).toMatchObject(UNSEEN);
  expect(isAlive(pid)).toBe(false);
});

test.for([
  ['recover --force', ({json}) => json(['recover', 'one', '--force'])],
  ['time', ({sql}) => sql(ageBy(125))],
])('survivors that cannot be seen from here hold their folder until %s frees it', async ([, free], context) => {
  const place = site(context);
  const {json, sql} = place;
  await json([...CLAIM, '--id', 'one']);
  sql(MOVE);
  sql(`INSERT INTO strays VALUES ('1', 1, '{"token": "1"}')`);
  expect(await json(CLAIM)).toMatchObject({error: {code: 'NO_CAPACITY'}});
  await free(place);
  expect(await json(CLAIM)).toMatchObject(completed('New'));
});
