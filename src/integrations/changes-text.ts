// Changed files in words, for a person or a model.
import type {CallSummary} from '../index.js';
import {type FileChange, type Landed, linesOf, type Restoration} from '../outcome/outcome.js';

const MOST_FILES_LISTED = 100;

export function changesInBrief(files: FileChange[]): string {
  return changedInBrief({files: files.length, ...linesOf(files)});
}

export function changedInBrief({files, added, removed}: NonNullable<CallSummary['changed']>): string {
  return `${countOf(files)} +${added} -${removed}`;
}

export function landingInBrief({branch, commit}: Landed): string {
  return `${branch} at ${commit.slice(0, 10)}`;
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
