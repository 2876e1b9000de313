import {excerpt} from '../base/text.js';
import {shown} from './git.js';
import {
  agentPatch,
  byPath,
  isSame,
  isWhole,
  ownPatch,
  type Patch,
  type Step,
  seenChanges,
  wholePatch,
} from './patch.js';
import {describeHead} from './repository.js';

const MOST_NAMED = 10;

/** Paths in git's form, for a person. */
export function named(paths: string[]): string {
  const more = paths.length - MOST_NAMED;
  return (
    paths
      .slice(0, MOST_NAMED)
      .map(path => excerpt(shown(path)))
      .join(', ') + (more > 0 ? ` and ${more} more` : '')
  );
}

/** One sentence about these paths, or none if there are none. */
export function about(paths: string[] | undefined, sentence: (names: string) => string): string[] {
  return paths?.length ? [sentence(named(paths))] : [];
}

/** What the patch does not cover. */
export function gapsOf({changes, notes}: Patch): string[] {
  const unkept = changes.filter(change => !change.isIgnored && !isWhole(change)).map(({path}) => path);
  return [
    ...about(unkept, names => `The patch lacks ${names}: too large to keep, unreadable, or gone from git.`),
    ...about(
      notes.uncovered,
      names =>
        `The patch lacks the files of ${names}: a repository that appeared during the call, or a folder that cannot be read.`,
    ),
    ...about(notes.unrecordedCalls, ids => `The patch lacks the work of the call ${ids}, whose snapshot failed.`),
  ];
}

export function doubtsOf(patch: Patch): string[] {
  return [...gapsOf(patch), ...(patch.notes.doubts ?? [])];
}

/** What is gone for good from the user's own folder. */
export function lossesOf({changes, notes}: Patch): string[] {
  const large = changes.filter(({isIgnored, before}) => isIgnored && before && !before.hash).map(({path}) => path);
  return [
    ...about(
      notes.lostFolders,
      names =>
        `The ignored folder ${names} has gone, and undo cannot bring it back. Use --worktree to keep such folders out of reach.`,
    ),
    ...about(
      large,
      names =>
        `The ignored file ${names} has changed, and was too large to keep, so undo cannot bring it back. Use --worktree to keep such files out of reach.`,
    ),
  ];
}

export function movedIn(paths: string[]): string {
  return `${named(paths)} came from a place that the patch does not cover, such as an ignored folder, so undo would remove the only copy.`;
}

export function concurrencyOf({notes}: Patch): string[] {
  return about(
    notes.concurrentCalls,
    ids =>
      `The call ${ids} could write in this repository at the same time, so the changes of each may include the other's. Pass --worktree to keep calls apart.`,
  );
}

export function moveOf({heads}: Patch): string {
  return `HEAD moved during the call, from ${describeHead(heads?.before ?? {})} to ${describeHead(heads?.after ?? {})}.`;
}

/** For the call's outcome. */
export function warningsOf(steps: Step[], isCopy: boolean): string[] {
  const own = ownPatch(steps);
  const [ofAgent, seen] = [byPath(agentPatch(steps).changes), byPath(seenChanges(steps))];
  const whole = byPath(wholePatch(steps).changes);
  const isAdopted = (path: string): boolean =>
    whole.has(path) && seen.has(path) && isSame(whole.get(path)?.after, seen.get(path)?.after);
  const rewritten = [...new Map([...seen, ...ofAgent]).values()].filter(
    ({path, before, isIgnored}) =>
      !isIgnored &&
      !isAdopted(path) &&
      (ofAgent.has(path) ? !seen.has(path) || !isSame(ofAgent.get(path)?.after, seen.get(path)?.after) : before),
  );
  const hasChanges = own.changes.length > 0;
  return [
    ...gapsOf(own).map(gap => `${gap} So undo and apply need --force, and leave that as it is.`),
    ...(hasChanges ? (own.notes.doubts ?? []).map(doubt => `${doubt} Read the diff: undo needs --force.`) : []),
    ...about(
      rewritten.map(({path}) => path),
      names =>
        `The check itself changed ${names}, and the patch lacks that. Use a check that changes no source, or run it again on the result.`,
    ),
    ...(isCopy ? [] : lossesOf(own)),
    ...about(
      isCopy ? [] : own.notes.placeholders,
      names => `A sandbox has left empty, read-only files, which are not in the patch: ${names}. Delete them.`,
    ),
    ...(hasChanges ? concurrencyOf(own) : []),
  ];
}
