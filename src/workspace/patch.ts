// What became of a folder's files is a row of steps. A patch, between any two stages, is the sum of some of them. Nothing here does I/O.
import type {Head} from './repository.js';

export type Kind = 'file' | 'executable' | 'link';
/** A file at one time. If its content was not kept, it has a `stamp` in place of the `hash`. */
export type Version = {kind: Kind; hash?: string; stamp?: string; permissions?: number};
/** A missing side is a missing file. `evidence` says how surely the agent wrote it; see `authorship.ts`. */
export type Change = {path: string; before?: Version; after?: Version; isIgnored?: boolean; evidence?: number};

export type Notes = {
  /** Folders whose files are not covered: repositories that appeared inside, and those that cannot be read. */
  uncovered?: string[];
  /** What a copy holds that no patch can stand for: changed repositories inside it, and a person's edits between calls. */
  beyondPatch?: string[];
  /** Those of `beyondPatch` that were edited just before this call. */
  editedBetween?: string[];
  /** The files that the checks of earlier calls in the copy have left changed. */
  leftByChecks?: string[];
  /** The ids of calls in the copy whose release did not list the ignored files that they made. */
  unlistedIgnored?: string[];
  /** Empty files that a sandbox has left. */
  placeholders?: string[];
  /** The ids of earlier calls in the copy whose snapshot failed, and of those that wrote in the folder at the same time. */
  unrecordedCalls?: string[];
  concurrentCalls?: string[];
  /** The folders above changed files that came and went, and the ignored ones that went. */
  madeFolders?: string[];
  removedFolders?: string[];
  lostFolders?: string[];
  /** What the user had staged of the changed files, each as its object's id, a space and its path. */
  staged?: string[];
  /** The paths in conflict when the copy was moved onto a branch, and those of them that hold no markers. */
  conflicts?: string[];
  unmarkedConflicts?: string[];
  /** The patch's id after a move with no conflict, and then the id that it had before. Reviews go by the latter. */
  sameChange?: string[];
  /** Sentences that say why the changes may be more than the call's own work, or less. */
  doubts?: string[];
};

export type Patch = {changes: Change[]; notes: Notes; heads?: {before: Head; after: Head}};
/**
 * `earlier` is what the conversation's earlier calls did in the copy. `rebase` is all of the work again, from the tip of a branch:
 * no step before it counts any more. `adopted` is what others have made of the work's files, for a landing. `undo` and `apply`
 * are in the user's folder.
 */
export type Author = 'earlier' | 'rebase' | 'adopted' | 'agent' | 'check' | 'undo' | 'apply';
/** Its `changes` are those since the step before, and its `notes` and `heads` count from the first snapshot. */
export type Step = Patch & {author: Author; round?: number};

/** Each file from how the first of these steps found it to how the last step of these authors left it. */
export function sumOf(steps: Step[], ...authors: Author[]): Patch {
  const found = new Map<string, Version | undefined>();
  const left = new Map<string, Change>();
  for (const {author, changes} of steps) {
    for (const change of changes) {
      if (!found.has(change.path)) found.set(change.path, change.before);
      if (authors.includes(author)) left.set(change.path, {...change, before: found.get(change.path)});
    }
  }
  const latest = authors.flatMap(author => steps.findLast(step => step.author === author) ?? []);
  const notes: Record<string, string[]> = {};
  for (const [kind, list] of latest.flatMap(step => Object.entries(step.notes)))
    notes[kind] = [...new Set([...(notes[kind] ?? []), ...(list ?? [])])];
  const [first, last] = [latest.find(({heads}) => heads)?.heads, latest.at(-1)?.heads];
  const changes = [...left.values()].filter(differs).sort((a, b) => (a.path < b.path ? -1 : 1));
  return {changes, notes, heads: first && last && {before: first.before, after: last.after}};
}

export function isRebased(steps: Step[]): boolean {
  return steps.some(({author}) => author === 'rebase');
}

/** Those that still count, but for those of these authors. */
function sinceRebase(steps: Step[], ...without: Author[]): Step[] {
  const start = steps.findLastIndex(({author}) => author === 'rebase');
  return steps.slice(Math.max(0, start)).filter(({author}) => !without.includes(author));
}

/** What the agent has done since the first snapshot. */
export function agentPatch(steps: Step[]): Patch {
  return sumOf(sinceRebase(steps, 'earlier', 'rebase'), 'agent');
}

/** The call's own work. On a branch's tip, that cannot be told from the earlier calls'. */
export function ownPatch(steps: Step[]): Patch {
  return isRebased(steps) ? wholePatch(steps) : sumOf(sinceRebase(steps, 'earlier'), 'adopted', 'agent');
}

/** What `apply` and `land` take: in a copy, also the conversation's earlier work. */
export function wholePatch(steps: Step[]): Patch {
  return sumOf(sinceRebase(steps), 'adopted', 'earlier', 'rebase', 'agent');
}

/** What the agent did in one round. */
export function roundPatch(steps: Step[], round: number): Patch {
  return sumOf(
    steps.filter(step => step.round === round),
    'agent',
  );
}

/** All that was seen to change since the first snapshot, by anybody. */
export function seenChanges(steps: Step[]): Change[] {
  return sumOf(sinceRebase(steps, 'earlier', 'rebase', 'adopted'), 'agent', 'check').changes;
}

/** The files, of those that git does not ignore, that last changed while a check ran. A person may have written them too. */
export function leftByChecks(steps: Step[]): string[] {
  const paths = new Set<string>();
  for (const {author, changes, notes} of sinceRebase(steps, 'undo', 'apply')) {
    for (const {path, isIgnored} of changes) author === 'check' && !isIgnored ? paths.add(path) : paths.delete(path);
    for (const path of notes.leftByChecks ?? []) paths.add(path);
  }
  return [...paths];
}

export function reversed({before, after, ...change}: Change): Change {
  return {...change, before: after, after: before};
}

export function byPath<Each extends {path: string}>(list: Each[]): Map<string, Each> {
  return new Map(list.map(each => [each.path, each]));
}

/** As git would judge it. */
export function isSame(one: Version | undefined, other: Version | undefined): boolean {
  return one?.kind === other?.kind && one?.hash === other?.hash && one?.stamp === other?.stamp;
}

export function differs({before, after}: Change): boolean {
  return !isSame(before, after);
}

export function isWhole({before, after}: Change): boolean {
  return [before, after].every(version => !version || version.hash !== undefined);
}

/** Whether its content may be shown, committed, and brought from a copy. */
export function isPlain(change: Change): boolean {
  return !change.isIgnored && isWhole(change);
}

export function hasMoved({heads}: Patch): boolean {
  return heads?.before.commit !== heads?.after.commit || heads?.before.branch !== heads?.after.branch;
}
