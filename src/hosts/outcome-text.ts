import type {Denial, Outcome, OutcomeError} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';

/** An outcome for a model, which reads text alone: the diagnosis, the answer, and the ids to go on with. */
export function outcomeText(outcome: Outcome): string {
  const {id, turn, text, error, sessionId, changedFiles, denials, warnings} = outcome;
  const diagnosis = [error, error?.cause].flatMap(each => (each ? errorLine(each) : []));
  const lead = !error ? '' : turn === 'completed' ? 'The agent did finish. Its answer:\n' : 'Its text so far:\n';
  const details = [
    `call id: ${id}`,
    ...(sessionId === undefined ? [] : [`session id (to resume): ${sessionId}`]),
    ...(changedFiles.length === 0 ? [] : [`changed files: ${changedFiles.join(', ')}`]),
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
