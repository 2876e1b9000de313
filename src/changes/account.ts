import {linkSync, mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {differenceFrom, foldersOf, movedIn} from './compare.js';
import {failureOf, type Git} from './git.js';
import {type Account, type Change, type FileRecord, identityOf, isWhole, type Snapshot} from './record.js';
import {repositoryAt} from './repository.js';
import type {Taking} from './snapshot.js';
import {movedInWords} from './wording.js';

/** What has changed since the snapshot, but for what a check has left. */
export async function accountFor(snapshot: Snapshot, taking: Taking): Promise<Account> {
  const {git, record, now} = taking;
  const {root, hasModes} = snapshot;
  const [difference, repository] = await Promise.all([
    differenceFrom(snapshot, taking),
    repositoryAt(git, root).catch(() => undefined),
  ]);
  const byPath = byPathOf(difference.changes);
  for (const {path, left, instead} of record.read('leavings') ?? []) {
    if (stateOf(byPath.get(path)) !== stateOf(left)) continue;
    if (instead) byPath.set(path, instead);
    else byPath.delete(path);
  }
  const changes = [...byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  const [counted, folders, moved] = await Promise.all([
    withLines(changes, git, record),
    foldersOf(changes, snapshot),
    movedIn(changes, snapshot),
  ]);
  return {
    ...difference,
    root,
    hasModes,
    changes: counted,
    folders,
    heads: {before: snapshot.head, after: repository?.head ?? {}},
    doubt: moved.length > 0 ? movedInWords(moved) : undefined,
    takenAt: now,
  };
}

/** Notes what has become different since this account, which is then a check's doing. */
export async function noteCheckEdits(snapshot: Snapshot, account: Account, taking: Taking): Promise<void> {
  const [before, now] = [account, await differenceFrom(snapshot, taking)].map(({changes}) => byPathOf(changes)) as [
    Map<string, Change>,
    Map<string, Change>,
  ];
  const leavings = [...new Set([...before.keys(), ...now.keys()])]
    .map(path => ({path, left: now.get(path), instead: before.get(path)}))
    .filter(({left, instead}) => stateOf(left) !== stateOf(instead));
  taking.record.write('leavings', leavings);
}

function byPathOf(changes: Change[]): Map<string, Change> {
  return new Map(changes.map(({path, before, after}) => [path, {path, before, after}]));
}

function stateOf(change: Change | undefined): string {
  return change ? identityOf(change.after) : 'unchanged';
}

export async function withLines(changes: Change[], git: Git, record: FileRecord): Promise<Account['changes']> {
  const counts = await countLines(changes, git, record);
  return changes.map((change, index) => ({...change, added: 0, removed: 0, ...counts.get(index)}));
}

/** By the index of each change. A binary file has none. */
async function countLines(
  changes: Change[],
  git: Git,
  record: FileRecord,
): Promise<Map<number, {added: number; removed: number}>> {
  if (changes.length === 0) return new Map();
  return record.inScratch(async folder => {
    for (const side of ['a', 'b']) mkdirSync(join(folder, side));
    for (const [index, change] of changes.entries()) {
      const sides = isWhole(change) ? Object.entries({a: change.before, b: change.after}) : [];
      for (const [side, version] of sides)
        if (version) linkSync(record.fileOf(version), join(folder, side, String(index)));
      // The journal's requests wait in this process too.
      if (index % 256 === 255) await nextTurn();
    }
    const flags = ['--no-index', '--numstat', '-z', '--no-renames'];
    const finished = await git.plain.in(folder, {GIT_DIR: folder}).attempt(['diff', ...flags, 'a', 'b']);
    if (finished.code > 1) throw failureOf(finished);
    const rows = finished.stdout.toString().matchAll(/(\d+)\t(\d+)\t\0?(?:\/dev\/null\0)?[ab]\/(\d+)\0/g);
    return new Map(
      [...rows].map(([, added, removed, index]) => [Number(index), {added: Number(added), removed: Number(removed)}]),
    );
  });
}
