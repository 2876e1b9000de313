import {expect, test} from 'vitest';
import {killedAtGit} from '../tasks/kills.js';

/** More than the task has, so that the last test shows that none is left out. */
const MOST_GITS = 160;
/** Fewer than it has, so that a kill which misses does not pass for the end. */
const FEWEST_GITS = 100;

let isPastLast = false;

test.for(Array.from({length: MOST_GITS}, (_, index) => index + 1))(
  'a kill after the git number %i, and then retry',
  async (number, {skip}) => {
    skip(isPastLast);
    isPastLast = !(await killedAtGit({when: 'after', number}));
    if (number <= FEWEST_GITS || number === MOST_GITS) expect(isPastLast).toBe(number === MOST_GITS);
  },
);
