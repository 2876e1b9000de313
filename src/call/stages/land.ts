import {CallFailure} from '../../base/errors.js';
import {subjectOf, TRAILER} from '../../request/subject.js';
import {resultOf} from './rebase.js';
import type {Stage} from './stage.js';
import {earlierWorkersOf, firstTaskOf} from './tasks.js';

/** A formatter is done after one run. A check that changes files this often never will be. */
const MOST_REWRITES = 2;

/** Commits the tree that has passed, and moves the branch if it is still where the rebase found it. */
export const land: Stage = {
  isWanted: spec => spec.land === true,

  async run(scope) {
    const {call, spec, log} = scope;
    const {rebased, rewrites} = log.history.task;
    if (!rebased) throw new Error('a landing has no rebase before it');
    const earlier = earlierWorkersOf(scope);
    const prompt = (await scope.until(firstTaskOf(scope, earlier))) ?? spec.prompt;
    await call.recorded();
    if (scope.decided.isOpen) return;
    const trailers = [...earlier, spec.id].map(id => `${TRAILER} ${id}\n`);
    const message = `${spec.subject ?? subjectOf(prompt)}\n\n${trailers.join('')}`;
    const fact = await resultOf(scope, call.stored.workspaces.land(spec.id, rebased, message));
    if (fact?.type === 'not-landed' && fact.why === 'rewritten' && rewrites >= MOST_REWRITES) {
      const advice = 'Make it leave tracked files alone, or have git ignore those. The branch has not moved.';
      throw new CallFailure(
        'LAND_FAILED',
        `The check changes tracked files each time that it runs. ${advice}`,
        'rewritten',
      );
    }
    if (fact?.type !== 'landed') return fact && scope.note(fact);
    const {warnings, ...landed} = fact;
    for (const message of warnings) call.warn(message);
    scope.note(landed);
  },
};
