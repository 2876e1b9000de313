import {expect, test} from 'vitest';
import {killedAtGit} from '../tasks/kills.js';

/** More than the task has, so that the last test shows that none is left out. */
const MOST_GITS = 160;

let isPastLast = false;

test.for(Array.from({length: MOST_GITS}, (_, index) => index + 1))(
  'a kill after the git number %i, and then retry',
  async (number, {skip}) => {
    skip(isPastLast);
    isPastLast = !(await killedAtGit({when: 'after', number}));
    if (number === 1 || number === MOST_GITS) expect(isPastLast).toBe(number > 1);
  },
);
