import {CallFailure} from '../../base/errors.js';
import {partsOf} from '../../wire/data.js';
import {resultOf} from './rebase.js';
import type {Stage} from './stage.js';
import {earlierWorkersOf, promptsOf} from './tasks.js';

/** A formatter is done after one run. A check that changes files this often never will be. */
const MOST_REWRITES = 2;
const MAX_SUBJECT_LENGTH = 72;

/** Commits the tree that has passed, and moves the branch if it is still where the rebase found it. */
export const land: Stage = {
  isWanted: spec => spec.land === true,

  async run(scope) {
    const {call, spec, log} = scope;
    const {rebased, rewrites} = log.history.task;
    if (!rebased) throw new Error('a landing has no rebase before it');
    const earlier = earlierWorkersOf(scope);
    const [prompt = ''] = (await scope.until(promptsOf(scope, earlier, spec.prompt))) ?? [];
    await call.recorded();
    if (scope.decided.isOpen) return;
    const trailers = [...earlier, spec.id].map(id => `Subagent-Bridge-Call: ${id}\n`);
    const message = `${subjectOf(prompt)}\n\n${trailers.join('')}`;
    const fact = await resultOf(scope, call.stored.workspaces.land(spec.id, rebased, message));
    if (fact?.type === 'not-landed' && fact.why === 'rewritten' && rewrites >= MOST_REWRITES) {
      const advice = 'Make it leave tracked files alone, or have git ignore those. The branch has not moved.';
      throw new CallFailure(
        'LAND_FAILED',
        `The check changes tracked files each time that it runs. ${advice}`,
        'rewritten',
      );
    }
    if (fact) scope.note(fact);
  },
};

/** The first sentence that the caller has typed, as far as whole words of it fit. */
export function subjectOf(prompt: string): string {
  const typed = partsOf(prompt).flatMap(({text, isData}) => (isData ? [] : text));
  const lines = typed
    .join('\n')
    .replace(/^---\n[\s\S]*?\n---\n/, '')
    .split('\n');
  const line =
    lines.find(each => /[\p{L}\p{N}]/u.test(each) && !/^\s*```/.test(each)) ?? 'Apply the work of a coding agent';
  const words = line
    .replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ')
    .trim()
    .replace(/^(?:#+|[-*>]|\d+\.) (?:\[ \] )?/, '');
  const [sentence = words] = words.length > MAX_SUBJECT_LENGTH ? words.split(/(?<=\w{2}[.!?]) (?=\p{Lu})/u) : [];
  const characters = [...sentence.replace(/(?<!\.)[.:]$/, '')];
  if (characters.length <= MAX_SUBJECT_LENGTH) return characters.join('');
  const start = characters.slice(0, MAX_SUBJECT_LENGTH - 2).join('');
  return `${start.replace(/[ ,;:]+\S*$|.$/u, '')}...`;
}
