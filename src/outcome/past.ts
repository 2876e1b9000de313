import type {Past} from './facts.js';
import type {History} from './history.js';
import {roundsOf} from './rounds.js';

const LAST_WORDS_LENGTH = 64 * 1024;

/** Where a call stands, for one that goes on from there. Each of those drops what does not hold for it. */
export function pastOf(history: History): Past {
  const {stages, stage, task, transcript, usage} = history;
  const {text} = transcript.details;
  const hasCompleted = stages.findLast(({name}) => name === 'turn')?.verdict?.turn === 'completed' || !!task.landed;
  const checks = stages.filter(({name, attempt}) => name === 'check' && attempt === stage.attempt);
  const check = checks.at(-1)?.details.check ?? (stage.attempt.number === 1 ? task.past?.check : undefined);
  const rounds = roundsOf(history).slice(0, Math.max(0, stage.attempt.round - 1));
  const {feedback, reviews, toldOfConflictAt} = task;
  return {
    text: hasCompleted ? text : text.slice(-LAST_WORDS_LENGTH),
    usage,
    tools: structuredClone(transcript.recentTools),
    ...(hasCompleted ? {hasCompleted} : feedback !== undefined && {feedback}),
    ...(check?.ok && {check}),
    ...(reviews.length > 0 && {reviews: [...reviews]}),
    ...(rounds.length > 0 && {rounds}),
    ...((stage.standing === 'landing' || stage.standing === 'landed') && {isLanding: true}),
    ...(toldOfConflictAt !== undefined && {toldOfConflictAt}),
  };
}
