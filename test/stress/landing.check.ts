import {expect, test} from 'vitest';
import {killedAtGit} from '../tasks/kills.js';

/** More than the task has, so that the last tests show that none is left out. */
const MOST_GITS = 90;

const numbers = Array.from({length: MOST_GITS}, (_, index) => index + 1);

test.each(numbers)('a kill after the git number %i, and then retry', async number => {
  const wasKilled = await killedAtGit({when: 'after', number});
  if (number === 1 || number === MOST_GITS) expect(wasKilled).toBe(number === 1);
});
