import {excerpt} from '../base/text.js';
import {findingsText} from '../outcome/findings.js';
import type {Denial, Outcome, OutcomeError} from '../outcome/outcome.js';
import {changeLine, changesInBrief, landingInBrief, listed} from './changes-text.js';

type Listed = Pick<
  Outcome,
  'sessionId' | 'changes' | 'changedFiles' | 'denials' | 'warnings' | 'review' | 'rounds' | 'landed'
>;

/** For a model that reads text alone. `shown` may have only the start of each list of `whole`. */
export function detailLines(shown: Listed, whole: Listed): string[] {
  const {sessionId, denials, warnings, review, landed} = shown;
  return [
    ...(sessionId === undefined ? [] : [`session id (to resume): ${sessionId}`]),
    ...filesInWords(shown, whole),
    // A review by itself has no rounds, and has them as its answer.
    ...(whole.rounds && review?.findings.length ? ['findings:', findingsText(review.findings)] : []),
    ...(landed ? [`landed on ${landingInBrief(landed)}`] : []),
    ...denials.map(denialLine),
    ...warnings.map(warning => `warning: ${warning}`),
  ];
}

export function denialLine({tool, detail, grant}: Denial): string {
  return `denied: ${tool}: ${excerpt(detail)}${grant === undefined ? '' : ` (needs ${grant})`}`;
}

export function errorLine({code, message, retryAt}: OutcomeError): string {
  return `${code}: ${message}${retryAt === undefined ? '' : `\nretry at: ${retryAt}`}`;
}

function filesInWords({changes, changedFiles}: Listed, whole: Listed): string[] {
  if (!changes?.files.length) return changedFiles.length === 0 ? [] : [`changed files: ${changedFiles.join(', ')}`];
  const place = changes.worktree === undefined ? '' : ", in a worktree and not yet in the user's folder";
  return [
    `changed files: ${changesInBrief(whole.changes?.files ?? [])}${place}; subagent_diff gives the patch`,
    ...listed(changes.files.map(changeLine)),
  ];
}
