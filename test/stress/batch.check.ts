import {expect, test, vi} from 'vitest';
import {diceFor} from '../../tools/dice.js';
import {night} from '../batches/rig.js';

const TASKS = 200;

test('each of 200 tasks lands once, although the worker is killed five times', {timeout: 900_000}, async () => {
  const {cli, json, batch, bridge, subjects, turns, sh} = night();
  const dice = diceFor('batch');
  const prompts = Array.from({length: TASKS}, (_, number) => `touch task-${number}`);
  const passing = ['--check', 'true', '--check-permissions', 'full', '--land'];
  await cli(
    batch(
      prompts.join('\n'),
      '--permissions',
      'workspace-write',
      ...passing,
      '--jobs',
      '3',
      '--detach',
      '--name',
      'night',
    ),
  );
  for (const count of Array.from({length: 5}, (_, index) => index * 35 + dice.between(5, 35))) {
    await vi.waitUntil(() => turns('codex').length >= count, {timeout: 300_000, interval: dice.between(200, 900)});
    process.kill((await bridge.get((await bridge.batch('night')).at(-1).id)).hostPid, 'SIGKILL');
    expect((await cli(['wait', 'night'])).exitCode).toBe(1);
    expect((await cli(['retry', 'night'])).exitCode).toBe(0);
  }
  expect((await json(['wait', 'night'])).filter(({ok, landed}) => !ok || !landed)).toEqual([]);
  expect(subjects().sort()).toEqual(['First', ...prompts].sort());
  // Only a turn that a kill has cut off is asked for again.
  expect(turns('codex').length).toBeLessThanOrEqual(TASKS + 5 * 3);
  expect([sh('git status --short; git worktree list | wc -l'), await bridge.list({unlanded: true})]).toEqual(['1', []]);
});
