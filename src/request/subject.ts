import {partsOf} from '../wire/data.js';

/** Before the id of each call whose work a commit has. */
export const TRAILER = 'Subagent-Bridge-Call:';

const MAX_SUBJECT_LENGTH = 72;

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
