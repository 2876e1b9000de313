import {endingChecks} from './conformance-endings.js';
import {featureChecks} from './conformance-features.js';
import {type ConformancePrompts, type ConformanceSubject, Trial} from './conformance-trial.js';
import {turnChecks} from './conformance-turns.js';

/** `run` rejects if the provider breaks the promise in `name`. */
export type ConformanceCase = {name: string; run(): Promise<void>};

/** The prompts for an agent that talks to the scripted model. */
export const scriptedPrompts: ConformancePrompts = {
  say: text => `SAY ${text}`,
  sayInParts: (first, second) => `SPLIT ${first}|${second}`,
  hold: text => `HOLD ${text}`,
  run: command => `RUN ${command}`,
  // Agents do not retry a 400.
  fail: () => 'HTTP 400',
};

/** The cases for every provider, and those of each feature in its `supports`. Hand them to any test runner. */
export function conformance(subject: ConformanceSubject): ConformanceCase[] {
  const {edition = 1} = subject;
  return [...turnChecks, ...featureChecks, ...(edition >= 2 ? endingChecks : [])]
    .filter(({prompt}) => prompt === undefined || subject.prompts[prompt])
    .filter(({needs}) => needs === undefined || subject.provider.supports.includes(needs))
    .map(check => ({name: check.name, run: () => Trial.conduct(subject, check)}));
}
