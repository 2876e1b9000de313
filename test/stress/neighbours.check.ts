import {execa} from 'execa';
import {expect, test} from 'vitest';
import {site} from '../rig/site.js';
import {fixture} from '../rig/stand-in.js';

/** By how much a call may pass its bound, and for how long the bridge may hold the event loop. */
const SLACK_MS = 250;

async function strained(strain, count = 1, wrapper = []) {
  const {stateDir, home} = site();
  const [file, ...args] = [...wrapper, process.execPath, fixture('stress/host'), strain, stateDir, String(count)];
  return JSON.parse((await execa(file, args, {cwd: home})).stdout);
}

const latest = outcomes => Math.max(...outcomes.map(({ownLateMs}) => ownLateMs));

test('of 100 calls with room for 256 open files, some cannot start and name that limit', async () => {
  const {outcomes} = await strained('at-once', 100, ['prlimit', '--nofile=256']);
  expect(new Set(outcomes.map(({error}) => error.code))).toEqual(new Set(['TOOL_TIMEOUT', 'SPAWN_FAILED']));
  for (const {error} of outcomes) expect(error.message).toMatch(/writing text|limit on open files.*ulimit -n/);
});

test('2,000 queued calls all complete and are stored, and hold no descriptor while they wait', async () => {
  const {healthy, stored, descriptors} = await strained('queue', 2000);
  expect({healthy, stored}).toEqual({healthy: 2000, stored: 2000});
  // Three pipes for each of the four that run.
  expect(descriptors).toBeLessThanOrEqual(4 * 3);
});

test('500 calls that time out together end on time', async () => {
  const {outcomes} = await strained('time-out-together', 500);
  expect(outcomes).toMatchObject(Array(500).fill({kind: 'timeout', text: 'Half'}));
  expect(latest(outcomes)).toBeLessThan(SLACK_MS);
});

test.each([
  ['an answer of 30 MiB', 'large-answer', {ok: true, warnings: []}],
  ['a pattern that never ends', 'endless-pattern', {error: {code: 'OUTPUT_INVALID'}}],
])('%s holds up neither the event loop nor the calls beside it', async (_, strain, expected) => {
  const {outcome, small, ownStallMs} = await strained(strain);
  expect(outcome).toMatchObject(expected);
  expect(new Set(small.map(({kind}) => kind))).toEqual(new Set(['timeout']));
  expect(latest([outcome, ...small])).toBeLessThan(SLACK_MS);
  expect(ownStallMs).toBeLessThan(SLACK_MS);
});
