import type {Rules} from '../arbiter.js';
import {COMPLETED, spawnFailed} from '../verdicts.js';

/** For a stage that gets the folder ready. It reports its own failures as faults. */
export const SETUP_RULES: Rules = {
  judge(fact) {
    if (fact.type === 'spawn-failed') return spawnFailed(fact);
    return fact.type === 'passed' ? COMPLETED : undefined;
  },
};
