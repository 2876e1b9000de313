// The second snapshot. It keeps only what differs from the first.
import {join} from 'node:path';
import pMap from 'p-map';
import {shown} from './git.js';
import {
  type Account,
  type Change,
  type FileRecord,
  identityOf,
  type Part,
  type Snapshot,
  type Version,
} from './record.js';
import {Shelf} from './shelf.js';
import {scopeOf, type Taking} from './snapshot.js';
import {forgetHead, survey, through} from './survey.js';
import {AT_ONCE, foldersAbove, parentOf, stampOf, WorkTree} from './work-tree.js';

export type Difference = {changes: Change[]; uncovered: string[]};

type Comparing = Taking & {snapshot: Snapshot; tree: WorkTree; shelf: Shelf};

export async function differenceFrom(snapshot: Snapshot, taking: Taking): Promise<Difference> {
  const tree = new WorkTree(snapshot.root, snapshot.hasModes);
  const comparing = {...taking, snapshot, tree, shelf: new Shelf(tree, taking.record)};
  const parts = await pMap(snapshot.parts, (part, index) => compare(part, index, comparing), {concurrency: 4});
  return {changes: parts.flatMap(part => part.changes), uncovered: parts.flatMap(part => part.uncovered)};
}

async function compare(part: Part, index: number, comparing: Comparing): Promise<Difference> {
  const {git, record, stateDir, snapshot, tree, shelf} = comparing;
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
    const after = await shelf.keep(prefix + path, stats);
    const isSame = identityOf(version) === identityOf(after) && (!version || version.hash !== undefined);
    return isSame ? [] : [{path: prefix + path, before: version, after}];
  };
  const changesOf = async (files: Part['own']): Promise<Change[]> =>
    (await pMap(files, changeOf, {...AT_ONCE, signal: git.signal})).flat();
  const asSeen = (version: Version): Version =>
    version.kind === 'executable' && !snapshot.hasModes ? {...version, kind: 'file'} : version;
  const ofTracked = async (): Promise<Change[]> => {
    const blobs = (await shelf.keepBlobs(own, tracked)).map(asSeen);
    return changesOf(tracked.map(({path}, at) => ({path, version: blobs[at]})));
  };
  const old = (await Promise.all([ofTracked(), changesOf(part.own)])).flat();
  const wasIgnored = await oldRulesOf(old, record);
  const fresh = untracked.filter(path => !wasIgnored(prefix + path));
  const added = await changesOf(fresh.filter(path => !path.endsWith('/')).map(path => ({path})));
  const filled = await pMap(
    part.emptyModules,
    async path => ((await tree.look(`${prefix}${path}/.git`)) ? `${path}/` : []),
    AT_ONCE,
  );
  const uncovered = [...fresh.filter(path => path.endsWith('/')), ...filled.flat()].map(path => prefix + path);
  return {changes: [...old, ...added], uncovered};
}

/** The first snapshot lists the ignored files that were there. This tells those that have come since, if the rules have changed. */
async function oldRulesOf(changes: Change[], record: FileRecord): Promise<(path: string) => boolean> {
  const files = changes.filter(({path, before}) => /(?:^|\/)\.gitignore$/.test(path) && before?.hash);
  if (files.length === 0) return () => false;
  const {default: ignore} = await import('ignore');
  const rules = await pMap(files, async ({path, before}) => {
    const text = (await record.contentOf(before))?.bytes.toString() ?? '';
    return {
      folder: parentOf(path) && `${parentOf(path)}/`,
      patterns: ignore({ignorecase: false, allowRelativePaths: true}).add(text),
    };
  });
  return path =>
    rules.some(({folder, patterns}) => path.startsWith(folder) && patterns.ignores(shown(path.slice(folder.length))));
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
