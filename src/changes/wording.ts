import type {FileChange} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';
import {shown} from './git.js';
import {type Account, isWhole} from './record.js';
import {describeHead} from './repository.js';

const MOST_NAMED = 10;

export function filesOf({changes}: Account): FileChange[] {
  return changes.map(({path, before, after, added, removed}) => {
    return {path: shown(path), status: before ? (after ? 'modified' : 'deleted') : 'added', added, removed};
  });
}

/** What the account does not cover. */
export function gapsOf({changes, uncovered}: Account): string[] {
  const unkept = changes.filter(change => !isWhole(change)).map(({path}) => shown(path));
  return [
    unkept.length > 0 && `The patch lacks ${named(unkept)}: too large to keep, unreadable, or gone from git.`,
    uncovered.length > 0 &&
      `The patch lacks the files of ${named(uncovered.map(shown))}: a repository that appeared during the call, or a folder that cannot be read.`,
  ].filter(gap => gap !== false);
}

export function doubtsOf(account: Account): string[] {
  return [...gapsOf(account), ...(account.doubt ? [account.doubt] : [])];
}

export function movedInWords(paths: string[]): string {
  return `${named(paths.map(shown))} came from a place that the patch does not cover, such as an ignored file, so undo would remove the only copy.`;
}

export function standInsInWords(paths: string[]): string {
  return `A sandbox has left empty, read-only files, which are not in the patch: ${named(paths.map(shown))}. Delete them.`;
}

export function rewrittenInWords(paths: string[]): string {
  return `The check itself changed ${named(paths.map(shown))}, and the patch lacks that. Use a check that changes no source, or run it again on the result.`;
}

export function rivalryWith(id: string): string {
  return `The call ${id} could write in this repository at the same time, so the changes of each include the other's. Pass --worktree to keep calls apart.`;
}

export function hasMoved({heads: {before, after}}: Account): boolean {
  return before.commit !== after.commit || before.branch !== after.branch;
}

export function moveOf({heads: {before, after}}: Account): string {
  return `HEAD moved during the call, from ${describeHead(before)} to ${describeHead(after)}.`;
}

export function named(paths: string[]): string {
  const more = paths.length - MOST_NAMED;
  return (
    paths
      .slice(0, MOST_NAMED)
      .map(path => excerpt(path))
      .join(', ') + (more > 0 ? ` and ${more} more` : '')
  );
}
