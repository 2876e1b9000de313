// A conversation's worktree passes from call to call. Its present holder also carries the earlier calls' changes that are not applied yet.
import {existsSync, linkSync} from 'node:fs';
import type {Git} from './git.js';
import {type Account, type Carried, type FileRecord, identityOf, isWhole, type Worktree} from './record.js';
import {restore} from './restore.js';
import {named} from './wording.js';
import {WorkTree} from './work-tree.js';
import {editedSince} from './worktree.js';

export function blankAccount({
  root,
  hasModes,
  heads,
  takenAt,
}: Pick<Account, 'root' | 'hasModes' | 'heads' | 'takenAt'>): Account {
  const lists = {changes: [], uncovered: [], beyondPatch: [], standIns: []};
  return {
    root,
    hasModes,
    heads: {before: heads.after, after: heads.after},
    folders: {made: [], removed: []},
    ...lists,
    takenAt,
  };
}

/** All that an apply takes. The lines of a file that two calls changed are those of the later one. */
export function totalOf(record: FileRecord, own: Account): Account {
  const carried = record.read('carried');
  if (!carried) return own;
  const byPath = new Map(carried.changes.map(change => [change.path, change]));
  for (const change of own.changes)
    byPath.set(change.path, {...change, before: (byPath.get(change.path) ?? change).before});
  const both = (lists: (account: Account) => string[]): string[] => [...new Set([carried, own].flatMap(lists))];
  return {
    ...own,
    changes: [...byPath.values()]
      .filter(change => !isWhole(change) || identityOf(change.before) !== identityOf(change.after))
      .sort((a, b) => (a.path < b.path ? -1 : 1)),
    folders: {made: both(({folders}) => folders.made), removed: both(({folders}) => folders.removed)},
    heads: {before: carried.heads.before, after: own.heads.after},
    uncovered: both(({uncovered}) => uncovered),
    beyondPatch: both(({beyondPatch}) => beyondPatch),
    unaccounted: carried.unaccounted,
    doubt: own.doubt ?? carried.doubt,
  };
}

/** What the holder of a worktree hands on. `blank` stands for an account that it lacks. Its files are kept in `heir` too. */
export function carriedFrom(holder: FileRecord, heir: FileRecord, blank: Account): Carried {
  const id = holder.read('call')?.id ?? '';
  const own = holder.read('account');
  const total = totalOf(holder, own ?? blank);
  const unaccounted = [...(total.unaccounted ?? []), ...(own ? [] : [id])];
  if (holder.has('applied')) {
    const lacking = total.changes.flatMap(change => (isWhole(change) ? [] : change.path));
    return {
      ...blankAccount(total),
      beyondPatch: [...total.beyondPatch, ...total.uncovered, ...lacking],
      unaccounted,
      calls: [],
    };
  }
  for (const version of total.changes.flatMap(({before, after}) => [before, after])) {
    if (version?.hash && !existsSync(heir.fileOf(version))) linkSync(holder.fileOf(version), heir.fileOf(version));
  }
  return {...total, unaccounted, calls: [...(holder.read('carried')?.calls ?? []), id]};
}

/** For a worktree that is still there: what a person has changed in it since is in no call's patch. */
export async function withLaterEdits(
  carried: Carried,
  holder: FileRecord,
  worktree: Worktree,
  git: Git,
): Promise<[Carried, string[]]> {
  const closedAt = holder.read('call')?.closedAt;
  const edited = closedAt === undefined ? [] : await editedSince(worktree, closedAt, git);
  return [{...carried, beyondPatch: [...new Set([...carried.beyondPatch, ...edited])]}, edited];
}

/** For one that was made again: each changed file becomes what the agent left, so that the next account joins on exactly. */
export async function putBack(carried: Carried, blank: Account, record: FileRecord, git: Git): Promise<Carried> {
  const tree = new WorkTree(blank.root, carried.hasModes);
  const {conflicts} = await restore(carried, {direction: 'put-back', tree, git, record}, false);
  if (conflicts.length > 0)
    throw new Error(`your folder now has something in the way of ${named(conflicts)}, which the conversation changed`);
  return {...carried, root: blank.root, heads: blank.heads, beyondPatch: [], unaccounted: []};
}
