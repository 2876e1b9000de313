import type {History} from './history.js';
import type {Round} from './outcome.js';
import {totalOf} from './spending.js';

/** Oldest first. The checks and reviews of a landing belong to the round before them, and the latest of each counts. */
export function roundsOf({stages, reviewers, task, transcript}: History): Round[] {
  const numbers = new Set(stages.flatMap(({attempt}) => (attempt.hasLaunched ? attempt.round : [])));
  const own = [...numbers].map((number): Round => {
    const ofRound = stages.filter(({attempt}) => attempt.round === number);
    const attempts = [...new Set(ofRound.map(({attempt}) => attempt))];
    const {check, review} = Object.assign({}, ...ofRound.map(({details}) => details));
    const shares = [
      ...attempts.map(attempt => attempt.transcript.shares.at(-1)),
      ...[...reviewers.values()].flatMap(({round, history}) => (round === number ? history.transcript.shares : [])),
    ];
    const usage = totalOf(shares.flatMap(share => share?.usage ?? []));
    // A turn that was cut off went to no stage, so only the last snapshot has seen its work.
    const files = attempts.at(-1)?.files ?? transcript.filesOfLastRound ?? [];
    return {files, ...(check && {check}), findings: review?.findings ?? [], ...(usage && {usage})};
  });
  return [...(task.past?.rounds ?? []), ...own];
}
