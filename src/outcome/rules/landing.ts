import {excerpt} from '../../base/text.js';
import type {Rules} from '../arbiter.js';
import {COMPLETED, failure} from '../verdicts.js';

export const NOT_LANDED = failure({
  code: 'LAND_FAILED',
  message: 'The work was not landed beside what is left of the stage before.',
});

/** The copy moves onto the branch's tip. Only a conflict is the agent's to mend; all else is reported as a fault. */
export const REBASE_RULES: Rules = {
  judge(fact) {
    if (fact.type === 'rebased') return COMPLETED;
    if (fact.type !== 'conflict') return undefined;
    const paths = excerpt([...fact.marked, ...fact.unmarked].join(', '), 400);
    const message = `The work has a conflict with ${fact.branch} in ${paths}. The branch has not moved.`;
    return failure({code: 'LAND_FAILED', reason: 'conflict', message});
  },
  isMendable: ({error}) => error?.reason === 'conflict',
};

/** The branch moves. If it could not, since it or the files have changed, `next` leads back to the rebase. */
export const LAND_RULES: Rules = {
  judge: ({type}) => (type === 'landed' || type === 'not-landed' ? COMPLETED : undefined),
};
