/** @module-tag linux */
import {fileURLToPath} from 'node:url';
import {execa} from 'execa';
import {test} from 'vitest';
import {CHECKS} from '../../tools/chaos/checks.js';
import {planOf} from '../../tools/chaos/plan.js';

const PROGRAM = fileURLToPath(new URL('../../dist/tools/chaos/index.js', import.meta.url));
const chaos = (...flags) => execa(process.execPath, [PROGRAM, ...flags], {reject: false, all: true});

test.concurrent('a hundred calls under random faults keep every promise', async ({expect}) => {
  const {all, exitCode} = await chaos('--calls', '100');
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/^100 calls/m);
});

test.concurrent('each check fails when the host breaks its promise', async ({expect}) => {
  const runs = await Promise.all([
    chaos('--calls', '16', '--only', 'A-ignores-interrupt', '--sabotage'),
    chaos('--calls', '4', '--only', 'K-asks', '--sabotage'),
  ]);
  const all = runs.map(run => run.all).join('\n');
  expect(
    runs.map(run => run.exitCode),
    all,
  ).toEqual([1, 1]);
  for (const check of Object.keys(CHECKS)) expect(all).toContain(`FAILED ${check}:`);
});

test('a plan follows from the seed and the number alone', ({expect}) => {
  expect(planOf('1', 7)).toEqual(planOf('1', 7));
  expect(planOf('2', 7)).not.toEqual(planOf('1', 7));
  expect(planOf('1', 8)).not.toEqual(planOf('1', 7));
});
