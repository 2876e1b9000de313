import type {FileChange} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';
import {shown} from './git.js';
import {type Account, type FileRecord, isWhole} from './record.js';
import {describeHead} from './repository.js';

const MOST_NAMED = 10;

export function filesOf({changes}: Account): FileChange[] {
  return changes.map(({path, before, after, added, removed}) => {
    return {path: shown(path), status: before ? (after ? 'modified' : 'deleted') : 'added', added, removed};
  });
}

/** What the account does not cover. */
export function gapsOf({changes, uncovered, unaccounted = []}: Account): string[] {
  const unkept = changes.filter(change => !isWhole(change)).map(({path}) => shown(path));
  return [
    unkept.length > 0 && `The patch lacks ${named(unkept)}: too large to keep, unreadable, or gone from git.`,
    uncovered.length > 0 &&
      `The patch lacks the files of ${named(uncovered.map(shown))}: a repository that appeared during the call, or a folder that cannot be read.`,
    unaccounted.length > 0 && `The patch lacks the work of the call ${named(unaccounted)}, whose snapshot failed.`,
  ].filter(gap => gap !== false);
}

export function doubtsOf(account: Account): string[] {
  return [...gapsOf(account), ...(account.doubt ? [account.doubt] : [])];
}

export function movedInWords(paths: string[]): string {
  return `${named(paths.map(shown))} came from a place that the patch does not cover, such as an ignored file, so undo would remove the only copy.`;
}

/** For the call's outcome. */
export function warningsOf(account: Account, record: FileRecord): string[] {
  const {changes, doubt, standIns} = account;
  const rival = record.read('rival');
  const rewritten = (record.read('leavings') ?? []).flatMap(({path, left, instead}) =>
    instead || left?.before ? shown(path) : [],
  );
  return [
    ...gapsOf(account).map(gap => `${gap} So undo and apply need --force, and leave that as it is.`),
    doubt && changes.length > 0 && `${doubt} Read the diff: undo needs --force.`,
    rewritten.length > 0 &&
      `The check itself changed ${named(rewritten)}, and the patch lacks that. Use a check that changes no source, or run it again on the result.`,
    standIns.length > 0 &&
      !record.has('worktree') &&
      `A sandbox has left empty, read-only files, which are not in the patch: ${named(standIns.map(shown))}. Delete them.`,
    rival && changes.length > 0 && rivalryWith(rival.id),
  ].filter(warning => typeof warning === 'string');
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
