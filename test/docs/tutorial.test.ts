/** @module-tag linux */
import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {playTutorial} from '../../tools/record/tutorial.js';

test('the tutorial works as typed, and each step does what it says', async () => {
  const states = [];
  const typed = await playTutorial((command, cwd, home) => {
    const isFixed = readFileSync(join(cwd, 'total.mjs'), 'utf8').includes(', 0)');
    states.push([command.split(' ')[1], isFixed, existsSync(join(home, 'fixes.txt'))]);
  });
  expect(states).toEqual([
    ['run', false, false],
    ['run', false, false],
    ['follow', false, false],
    ['approve', false, true],
    ['diff', false, true],
    ['apply', true, true],
    ['test.mjs', true, true],
    ['undo', false, true],
  ]);
  const [review, , follow, approve, diff] = typed.map(({output}) => output);
  expect([review, follow, approve, diff]).toEqual(
    ['no initial value', '~/fixes.txt', 'check passed', '+export const total'].map(text =>
      expect.stringContaining(text),
    ),
  );
});
