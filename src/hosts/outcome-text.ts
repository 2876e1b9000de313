import type {BriefEnding} from '../journal/entry.js';
import {
  type Denial,
  type FileChange,
  linesOf,
  type Outcome,
  type OutcomeError,
  type Restoration,
} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';

const MOST_FILES_LISTED = 100;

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

export function changesInBrief(files: FileChange[]): string {
  return changedInBrief({files: files.length, ...linesOf(files)});
}

export function changedInBrief({files, added, removed}: NonNullable<BriefEnding['changed']>): string {
  return `${countOf(files)} +${added} -${removed}`;
}

export function changeLine({path, status, added, removed}: FileChange): string {
  return `${status.padEnd(8)} ${nameOf(path)} +${added} -${removed}`;
}

/** `done` says what became of the files, as in "Applied the changes to". */
export function restorationText({ok, files, conflicts}: Restoration, done: string): string {
  if (ok && files.length === 0) return 'Nothing to change: things are already as asked.';
  const lead = ok
    ? `${done} ${countOf(files.length)}:`
    : 'Nothing was changed, since the patch conflicts with what these files now hold:';
  return [lead, ...listed((ok ? files : conflicts).map(nameOf))].join('\n');
}

export function listed(lines: string[]): string[] {
  const more = lines.length - MOST_FILES_LISTED;
  return [...lines.slice(0, MOST_FILES_LISTED), ...(more > 0 ? [`and ${more} more`] : [])].map(line => `  ${line}`);
}

function countOf(files: number): string {
  return `${files} ${files === 1 ? 'file' : 'files'}`;
}

/** A name with a line break must not pass for two. */
function nameOf(path: string): string {
  return /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
}
