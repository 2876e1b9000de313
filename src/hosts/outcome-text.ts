import type {Denial, Outcome, OutcomeError} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';
import {changeLine, changesInBrief, listed} from './changes-text.js';

/** An outcome for a model, which reads text alone: the diagnosis, the answer, and the ids to go on with. */
export function outcomeText(outcome: Outcome): string {
  const {id, turn, text, error, sessionId, denials, warnings} = outcome;
  const diagnosis = [error, error?.cause].flatMap(each => (each ? errorLine(each) : []));
  const lead = !error ? '' : turn === 'completed' ? 'The agent did finish. Its answer:\n' : 'Its text so far:\n';
  const details = [
    `call id: ${id}`,
    ...(sessionId === undefined ? [] : [`session id (to resume): ${sessionId}`]),
    ...filesInWords(outcome),
    ...denials.map(denialLine),
    ...warnings.map(warning => `warning: ${warning}`),
  ];
  return [diagnosis.join('\n'), text && lead + text, details.join('\n')].filter(Boolean).join('\n\n');
}

export function denialLine({tool, detail, grant}: Denial): string {
  return `denied: ${tool}: ${excerpt(detail)}${grant === undefined ? '' : ` (needs ${grant})`}`;
}

export function errorLine({code, message, retryAt}: OutcomeError): string {
  return `${code}: ${message}${retryAt === undefined ? '' : `\nretry at: ${retryAt}`}`;
}

function filesInWords({changes, changedFiles}: Outcome): string[] {
  if (!changes?.files.length) return changedFiles.length === 0 ? [] : [`changed files: ${changedFiles.join(', ')}`];
  const {files, worktree} = changes;
  const place = worktree === undefined ? '' : ", in a worktree and not yet in the user's folder";
  return [
    `changed files: ${changesInBrief(files)}${place}; subagent_diff gives the patch`,
    ...listed(files.map(changeLine)),
  ];
}
