import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, readdirSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {expect, onTestFinished, test, vi} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {systemClock} from '../../src/base/clock.js';
import {createBridge} from '../../src/index.js';
import {commandLine, scratchFolder} from '../rig/command.js';
import {endAfterTest, PATIENCE, systemTable} from '../rig/processes.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {fixture, isAlive, standIn} from '../rig/stand-in.js';

function setUp(options = {}) {
  const READY = scratchFolder();
  const args = [fixture('turn/tells-its-pid')];
  const bridge = standIn('', {providers: [codex({bin: process.execPath, args, env: {READY}, standby: 1})], ...options});
  const seen = new Set<number>();
  return {
    bridge,
    /** Makes a call, and gives the pid that served it. */
    async served(request = {}) {
      const outcome = await bridge.run({provider: 'codex', prompt: 'x', ...request});
      expect(outcome).toMatchObject({ok: true, warnings: []});
      seen.add(Number(outcome.text));
      return Number(outcome.text);
    },
    /** The pid of the next standby, once the bridge has read its reply. */
    async standby() {
      const fresh = () =>
        readdirSync(READY)
          .map(Number)
          .find(pid => !seen.has(pid) && isAlive(pid));
      const pid = await vi.waitUntil(fresh, PATIENCE);
      for (let turns = 0; turns < 5; turns++) await nextTurn();
      seen.add(pid);
      return pid;
    },
  };
}

const isGone = pid => vi.waitFor(() => expect(isAlive(pid)).toBe(false), PATIENCE);

test('a standby serves one call, is torn down and replaced, and the last ends with the bridge', async () => {
  const {bridge, served, standby} = setUp();
  for (let calls = 0; calls < 2; calls++) {
    const pid = await standby();
    expect(await served()).toBe(pid);
    expect(isAlive(pid)).toBe(false);
  }
  const last = await standby();
  await bridge.close();
  expect(isAlive(last)).toBe(false);
});

test.each(['SIGKILL', 'SIGSTOP'])('a standby that got %s is not used, and is ended', async signal => {
  const {served, standby} = setUp();
  const pid = await standby();
  process.kill(pid, signal);
  expect(await served()).not.toBe(pid);
  await isGone(pid);
});

test.each([{cwd: '/'}, {permissions: 'full'}, {model: 'other'}, {instructions: 'Be brief.'}])(
  'a standby is not used for %j, and the next one is started for that',
  async request => {
    const {served, standby} = setUp();
    const pid = await standby();
    expect(await served(request)).not.toBe(pid);
    const next = await standby();
    expect(await served(request)).toBe(next);
    await isGone(pid);
  },
);

test('a standby is not used once the environment has changed', async () => {
  const {served, standby} = setUp();
  const pid = await standby();
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('SOME_KEY', 'new');
  expect(await served()).not.toBe(pid);
});

test('a standby is not used in a folder that was made anew', async () => {
  const {served, standby} = setUp();
  const cwd = join(scratchFolder(), 'work');
  mkdirSync(cwd);
  await standby();
  await served({cwd});
  const pid = await standby();
  rmSync(cwd, {recursive: true});
  mkdirSync(cwd);
  expect(await served({cwd})).not.toBe(pid);
});

test('an idle standby expires after five minutes', async () => {
  const expiries = [];
  const after = (ms, action, options) => {
    if (ms === 300_000) expiries.push(action);
    return systemClock.after(ms, action, options);
  };
  const pid = await setUp({clock: {...systemClock, after}}).standby();
  expiries[0]();
  await isGone(pid);
});

test.each(['ends', 'is killed'])('a standby does not keep its host alive, and dies when that %s', async how => {
  const READY = scratchFolder();
  const env = {PATH: process.env.PATH, READY};
  const host = spawn(process.execPath, [fixture('process/host-with-standby')], {
    env,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  endAfterTest([host.pid]);
  const [pid] = endAfterTest([Number(await vi.waitUntil(() => readdirSync(READY)[0], PATIENCE))]);
  if (how === 'ends') host.stdin.end();
  else host.kill('SIGKILL');
  await once(host, 'exit');
  await isGone(pid);
});

const codexAcp = join(import.meta.dirname, '../../node_modules/.bin/codex-acp');

test.each([
  ['codex', options => codex({...options, bin: codexBin})],
  ['claude-code', options => claudeCode({...options, bin: claudeBin})],
  ['acp', options => acp({...options, bin: codexAcp, env: {...options.env, CODEX_PATH: codexBin}})],
])('the real %s answers from standby, and that call replays alike', {tags: 'linux'}, async (name, create) => {
  const {model, cwd} = await setUpModel();
  const stateDir = join(model.home, 'state');
  const pinged = new Set();
  const onFact = (fact, id) => fact.action === 'ping' && pinged.add(id);
  const bridge = createBridge({
    providers: [create({env: model.env, inheritEnv: false, standby: 1})],
    stateDir,
    onFact,
  });
  onTestFinished(() => bridge.close());
  let outcome: Awaited<ReturnType<typeof bridge.run>>;
  do outcome = await bridge.run({provider: name, prompt: 'SAY warm', cwd});
  while (outcome.ok && !pinged.has(outcome.id));
  expect(outcome).toMatchObject({ok: true, text: 'warm'});
  await bridge.close();
  expect(processesIn(cwd)).toEqual([]);
  expect((await commandLine()(['replay', outcome.id, '--state-dir', stateDir])).exitCode).toBe(0);
});

test('a discarded standby whose range cannot be emptied is reported, to the process and to the next call', async () => {
  const real = systemTable();
  let isBlind = false;
  const table = {...real, list: () => (isBlind ? Promise.reject(new Error('the table is gone')) : real.list())};
  const {bridge, standby} = setUp({table});
  const emitWarning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => emitWarning.mockRestore());
  const pid = await standby();
  isBlind = true;
  process.kill(pid, 'SIGKILL');

  const message = expect.stringMatching(/standby.*left processes.*the table is gone/);
  await vi.waitFor(() => expect(emitWarning).toHaveBeenCalledWith(message, {code: 'TEARDOWN_FAILED'}), PATIENCE);
  isBlind = false;
  expect(await bridge.run({provider: 'codex', prompt: 'x'})).toMatchObject({ok: true, warnings: [message]});
  expect(await bridge.run({provider: 'codex', prompt: 'x'})).toMatchObject({warnings: []});
});
