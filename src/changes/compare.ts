// The second snapshot. It keeps only what differs from the first.
import {readdir} from 'node:fs/promises';
import {join} from 'node:path';
import pMap from 'p-map';
import {shown} from './git.js';
import {Keeper} from './keeper.js';
import {ignoredBefore} from './old-rules.js';
import {type Account, type Change, hashOf, identityOf, type Part, type Snapshot, type Version} from './record.js';
import type {Taking} from './snapshot.js';
import {forgetHead, scopeOf, survey, through} from './survey.js';
import {AT_ONCE, foldersAbove, stampOf, WorkTree} from './work-tree.js';

export type Difference = {changes: Change[]} & Pick<Account, 'uncovered' | 'beyondPatch' | 'standIns'>;

const EMPTY = hashOf('');

type Comparing = Taking & {snapshot: Snapshot; tree: WorkTree; keeper: Keeper};

export async function differenceFrom(snapshot: Snapshot, taking: Taking): Promise<Difference> {
  const tree = new WorkTree(snapshot.root, snapshot.hasModes);
  const comparing = {...taking, snapshot, tree, keeper: new Keeper(tree, content => taking.record.keep(content))};
  const parts = await pMap(snapshot.parts, (part, index) => compare(part, index, comparing), {concurrency: 4});
  const all = (list: Exclude<keyof Difference, 'changes'>): string[] => parts.flatMap(part => part[list]);
  const changes = parts.flatMap(part => part.changes);
  return {changes, uncovered: all('uncovered'), beyondPatch: all('beyondPatch'), standIns: all('standIns')};
}

async function compare(part: Part, index: number, comparing: Comparing): Promise<Difference> {
  const {git, record, stateDir, snapshot, tree, keeper} = comparing;
  const {prefix} = part;
  const gitDir = record.gitDirOf(index);
  const root = join(snapshot.root, shown(prefix.slice(0, -1)));
  // Any empty folder stands for one that is gone.
  const workTree = (await tree.isFolder(prefix.slice(0, -1))) ? root : join(gitDir, 'refs');
  const own = through(git, gitDir, workTree).with({GIT_OPTIONAL_LOCKS: '0'});
  const scope = scopeOf(root, prefix === '' ? snapshot.cwd : root, stateDir);
  const found = await survey(own, scope).catch(() => forgetHead(gitDir).then(() => survey(own, scope)));

  const known = new Set(part.own.map(({path}) => path));
  const tracked = found.differing.filter(({path}) => !known.has(path));
  const apart = new Set([...part.ignored, ...part.inner].map(path => path.replace(/\/$/, '')));
  const isNew = (path: string): boolean =>
    !known.has(path) && ![path.replace(/\/$/, ''), ...foldersAbove(path)].some(each => apart.has(each));
  const untracked = found.untracked.filter(isNew);

  const changeOf = async ({path, version, stamp}: Part['own'][number]): Promise<Change[]> => {
    const stats = await tree.look(prefix + path);
    if (stampOf(stats) === stamp) return [];
    const after = await keeper.keep(prefix + path, stats);
    const isSame = identityOf(version) === identityOf(after) && (!version || version.hash !== undefined);
    return isSame ? [] : [{path: prefix + path, before: version, after}];
  };
  const changesOf = async (files: Part['own']): Promise<Change[]> =>
    (await pMap(files, changeOf, {...AT_ONCE, signal: git.signal})).flat();
  const asSeen = (version: Version): Version =>
    version.kind === 'executable' && !snapshot.hasModes ? {...version, kind: 'file', permissions: 0o755} : version;
  const ofTracked = async (): Promise<Change[]> => {
    const blobs = (await keeper.keepBlobs(own, tracked)).map(asSeen);
    return changesOf(tracked.map(({path}, at) => ({path, version: blobs[at]})));
  };
  const old = (await Promise.all([ofTracked(), changesOf(part.own)])).flat();
  record.secure(old);
  const ignored = await ignoredBefore(untracked, old, {git: own, tree, prefix, record});
  const fresh = untracked.filter(path => !ignored.has(path));
  const added = await changesOf(fresh.filter(path => !path.endsWith('/')).map(path => ({path})));
  const isFilled = async (path: string): Promise<boolean> =>
    (await tree.isFolder(prefix + path)) && (await readdir(tree.fileOf(prefix + path))).length > 0;
  const filled = await pMap(part.emptyModules, async path => ((await isFilled(path)) ? `${path}/` : []), AT_ONCE);
  const uncovered = [...fresh.filter(path => path.endsWith('/')), ...filled.flat(), ...found.unreadable.filter(isNew)];
  const changes = [...old, ...added.filter(change => !isStandIn(change))];
  return {
    changes,
    uncovered: uncovered.map(path => prefix + path),
    beyondPatch: [...[...ignored].map(path => prefix + path), ...(prefix && changes.length > 0 ? [prefix] : [])],
    standIns: added.filter(isStandIn).map(({path}) => path),
  };
}

/** Bubblewrap makes such a file to mount on, where a sandbox forbids one that is missing. An agent that is killed leaves them. */
function isStandIn({after}: Change): boolean {
  return after?.hash === EMPTY && after.permissions === 0o444;
}

/** Files that are new to the snapshot but older than it, and that no deletion explains. An undo would remove their only copy. */
export async function movedIn(changes: Change[], {root, takenAt}: Snapshot): Promise<string[]> {
  const tree = new WorkTree(root);
  const isOlder = async (path: string): Promise<boolean> => {
    const born = Number((await tree.look(path))?.birthtimeMs ?? 0);
    return born > 0 && born < takenAt;
  };
  const added = changes.filter(({before}) => !before);
  const older = (await pMap(added, async ({path}) => ((await isOlder(path)) ? path : []), AT_ONCE)).flat();
  return older.length > changes.filter(({after}) => !after).length ? older : [];
}

/** Git knows nothing of folders. With these, an undo removes those that the call made, and no empty one of the user's. */
export async function foldersOf(changes: Change[], {root, takenAt}: Snapshot): Promise<Account['folders']> {
  const tree = new WorkTree(root);
  const above = (some: Change[]): string[] => [...new Set(some.flatMap(({path}) => foldersAbove(path)))];
  const isMade = async (folder: string): Promise<boolean> => {
    const born = Number((await tree.look(folder))?.birthtimeMs ?? 0);
    return born === 0 || born >= takenAt;
  };
  const those = async (folders: string[], test: (folder: string) => Promise<boolean>): Promise<string[]> =>
    (await pMap(folders, async folder => ((await test(folder)) ? folder : []), AT_ONCE)).flat();
  return {
    made: await those(above(changes.filter(({before}) => !before)), isMade),
    removed: await those(above(changes.filter(({after}) => !after)), async folder => !(await tree.isFolder(folder))),
  };
}
