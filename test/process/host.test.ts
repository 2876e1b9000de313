/** @module-tag procfs */
import {spawn} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {once} from 'node:events';
import {expect, test, vi} from 'vitest';
import {IS_LINUX} from '../rig/needs.js';
import {
  endAfterTest,
  guardiansWith,
  jsonLines,
  launch,
  PATIENCE,
  pidsOf,
  script,
  sorted,
  systemTable,
} from '../rig/processes.js';
import {isAlive} from '../rig/stand-in.js';

const TEARDOWN_MS = 4000;
const hostArgs = plan => [script('host'), JSON.stringify(plan), String(TEARDOWN_MS)];

async function startHost(plan, wrapper = []) {
  const id = randomUUID();
  const [file, ...args] = [...wrapper, process.execPath, ...hostArgs(plan)];
  const host = spawn(file, args, {env: {...process.env, TEST_HOST: id}, stdio: ['ignore', 'pipe', 'inherit']});
  endAfterTest([host.pid]);
  const exited = once(host, 'exit');
  const next = jsonLines(host.stdout);
  return {host, exited, next, pids: endAfterTest(await next()), guardians: () => guardiansWith(`TEST_HOST=${id}`)};
}

test('the guardian empties the range of a host that is killed, and then exits', async () => {
  const {host, pids, guardians} = await startHost({
    leave: [IS_LINUX ? 'bareDaemon' : 'daemon', 'stubborn', 'child'],
    ending: 'work',
  });
  expect(pids.filter(isAlive)).toEqual(pids);
  host.kill('SIGKILL');
  await vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), {...PATIENCE, timeout: TEARDOWN_MS});
  await vi.waitFor(() => expect(guardians()).toEqual([]), PATIENCE);
});

test('a script that has its outcome exits by itself, and so does its guardian', async () => {
  const {next, exited, guardians} = await startHost({leave: ['holdsStdout'], ending: 'stay'});
  expect(guardians()).toHaveLength(1);
  expect(await next()).toMatchObject({ok: true});
  expect(await exited).toEqual([0, null]);
  await vi.waitFor(() => expect(guardians()).toEqual([]), PATIENCE);
});

test.skipIf(process.getuid?.() !== 0)(
  'a descendant that cannot be signalled is named, and the answer kept',
  async () => {
    const withoutKill = ['setpriv', '--bounding-set', '-kill', '--inh-caps', '-kill'];
    const {next, exited, pids} = await startHost({leave: ['otherUser']}, withoutKill);
    expect(await next()).toMatchObject({
      kind: 'teardown-failure',
      turn: 'completed',
      text: JSON.stringify(pids),
      error: {code: 'TEARDOWN_FAILED', message: expect.stringContaining(`pid ${pids[1]} (sleep 120)`)},
      process: {range: 'survivors', survivors: [{pid: pids[1], why: 'SIGKILL was refused (EPERM)'}]},
    });
    expect(await exited).toEqual([0, null]);
    expect(isAlive(pids[1])).toBe(true);
  },
);

test("a nested bridge's agent is inside the outer range, and its guardian is outside", async () => {
  const {child, pids, token, end} = await launch(systemTable(), hostArgs({leave: ['daemon'], ending: 'work'}));
  const [host] = endAfterTest([(await systemTable().read([pids[0]])).rows[0].parent]);
  const guardians = () => guardiansWith(`TEST_RANGE=${token}`);
  expect(guardians()).toHaveLength(1);
  // Where there is no procfs, the inner bridge keeps running ps.
  await vi.waitFor(
    async () => expect(pidsOf((await child.range.look()).members)).toEqual(sorted([host, ...pids])),
    PATIENCE,
  );

  expect(await end(TEARDOWN_MS)).toMatchObject({range: 'empty'});
  expect(pids.filter(isAlive)).toEqual([]);
  await vi.waitFor(() => expect(guardians()).toEqual([]), PATIENCE);
});
