// A later snapshot. It keeps only what differs from the first.

import {mkdirSync, readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setImmediate as nextTurn} from 'node:timers/promises';
import pMap from 'p-map';
import {isRootOfRepository} from '../request/folder.js';
import {filesBelow, isCache} from './caches.js';
import {hashOf} from './contents.js';
import {FileReader} from './file-reader.js';
import {type Git, shown} from './git.js';
import {NO_COMMIT, scopeOf, statusOf} from './git-folder.js';
import {movedIn} from './messages.js';
import {movedInto, newFoldersAbove, withIgnoredContent} from './moves.js';
import {byPath, type Change, differs, type Patch, type Step, sumOf} from './patch.js';
import {repositoryAt} from './repository.js';
import {gitDirOf, type Part, type Snapshot, type Taking} from './snapshot.js';
import {foldersAbove, paced, parentOf, stampOf, Tree} from './tree.js';

const EMPTY = hashOf('');

/** In a copy, new files count inside ignored folders too, since they would go with it. */
type Asked = Taking & {snapshot: Snapshot; isCopy: boolean};
type Comparing = Asked & {tree: Tree; reader: FileReader};

/** All that has changed since the first snapshot. */
export async function compare(asked: Asked): Promise<Patch> {
  const {snapshot, git, contents} = asked;
  const {root, hasModes, parts, head} = snapshot;
  const tree = new Tree(root, hasModes);
  const comparing = {...asked, tree, reader: new FileReader(tree, contents, contents.scratch)};
  const [patches, repository] = await Promise.all([
    pMap(parts, (part, index) => comparePart(part, gitDirOf(index, contents), comparing), {concurrency: 1}),
    nextTurn().then(() => (isRootOfRepository(root) ? repositoryAt(git, root).catch(() => undefined) : undefined)),
  ]);
  const {changes} = sumOf(patches, 'agent');
  const all = (kind: keyof Patch['notes']): string[] => patches.flatMap(({notes}) => notes[kind] ?? []);

  const unexplained = movedInto(changes, snapshot, tree, contents);
  for (const change of withIgnoredContent(changes, snapshot, tree)) change.isIgnored = true;
  const [added, deleted] = [changes.filter(({before}) => !before), changes.filter(({after}) => !after)];
  const changed = byPath(changes);
  const notes = {
    ...Object.fromEntries(
      (['uncovered', 'beyondPatch', 'placeholders', 'lostFolders'] as const).map(kind => [kind, all(kind)]),
    ),
    // Git knows nothing of folders. With these, an undo removes those that the call made, and no empty one of the user's.
    madeFolders: newFoldersAbove(added, snapshot, tree),
    removedFolders: [...new Set(deleted.flatMap(({path}) => foldersAbove(path)))].filter(
      folder => !tree.isFolder(folder),
    ),
    staged: parts[0]?.staged?.flatMap(({oid, path}) => (changed.has(path) ? `${oid} ${path}` : [])) ?? [],
    doubts: unexplained.length > 0 ? [movedIn(unexplained)] : [],
  };
  return {changes, notes, heads: {before: head, after: repository?.head ?? {}}};
}

async function comparePart(part: Part, gitDir: string, comparing: Comparing): Promise<Step> {
  const {git, contents, stateDir, snapshot, tree, reader, isCopy} = comparing;
  const {prefix} = part;
  const root = join(snapshot.root, shown(prefix.slice(0, -1)));
  // Any empty folder stands for one that is gone.
  const own = git
    .through(gitDir, tree.isFolder(prefix.slice(0, -1)) ? root : join(gitDir, 'refs'))
    .with({GIT_OPTIONAL_LOCKS: '0'});
  const scope = scopeOf(root, prefix === '' ? snapshot.cwd : root, stateDir);
  const found = await statusOf(own, scope).catch(() => {
    // The commit only spares git from listing every file as new. The agent may have deleted it.
    writeFileSync(join(gitDir, 'HEAD'), NO_COMMIT);
    return statusOf(own, scope);
  });

  const changes: Change[] = [];
  const look = async (files: Part['own'], ignored: {has(path: string): boolean}): Promise<void> => {
    for await (const {path, version, stamp} of paced(files, git.signal)) {
      if (stampOf(tree.look(prefix + path)) === stamp) continue;
      const isIgnored = ignored.has(path);
      const change = {
        path: prefix + path,
        before: version,
        after: await reader.read(prefix + path, isIgnored),
        isIgnored,
      };
      if (differs(change)) changes.push(change);
    }
  };
  const known = byPath(part.own);
  const tracked = found.differing.filter(({path}) => !known.has(path));
  const blobs = (await reader.readBlobs(tracked, own, contents)).map(version =>
    version.kind === 'executable' && !snapshot.hasModes
      ? {...version, kind: 'file' as const, permissions: 0o755}
      : version,
  );
  await look([...tracked.map(({path}, at) => ({path, version: blobs[at]})), ...part.own], new Set(part.ignored));

  const isAmong = (paths: string[]): ((path: string) => boolean) => {
    const set = new Set(paths.map(path => path.replace(/\/$/, '')));
    return path => [path.replace(/\/$/, ''), ...foldersAbove(path)].some(each => set.has(each));
  };
  const [wasIgnored, isInner] = [isAmong(part.ignored), isAmong(part.inner)];
  const isNew = (path: string): boolean => !known.has(path) && !wasIgnored(path) && !isInner(path);
  const untracked = found.untracked.filter(isNew);
  const ignored = await ignoredBefore(untracked, changes, own, prefix, comparing);
  for (const path of found.ignored.filter(isNew)) ignored.add(path);
  const folders = [...part.ignored, ...ignored].filter(path => path.endsWith('/') && !isCache(prefix + path, tree));
  for (const folder of isCopy ? folders.filter(path => tree.isFolder(prefix + path.slice(0, -1))) : []) {
    for await (const path of paced(filesBelow(prefix + folder, tree), git.signal))
      if (Number(tree.look(path)?.ctimeMs) > snapshot.takenAt && !isInner(path.slice(prefix.length)))
        ignored.add(path.slice(prefix.length));
  }
  const isWork = (path: string): boolean =>
    !path.endsWith('/') &&
    !(
      ignored.has(path) &&
      [path, ...foldersAbove(path).map(each => `${each}/`)].some(each => isCache(prefix + each, tree))
    );
  await look(
    [...new Set([...untracked, ...ignored])].filter(isWork).map(path => ({path})),
    ignored,
  );

  const filled = part.emptyModules.filter(
    path => tree.isFolder(prefix + path) && readdirSync(tree.fileOf(prefix + path)).length > 0,
  );
  const uncovered = [
    ...untracked.filter(path => path.endsWith('/') && !ignored.has(path)),
    ...filled.map(path => `${path}/`),
    ...found.unreadable.filter(isNew),
  ];
  const isLost = (path: string): boolean =>
    path.endsWith('/') && !tree.isFolder(path.slice(0, -1)) && !isCache(path, tree);
  // Bubblewrap makes such a file to mount on, where a sandbox forbids one that is missing. An agent that is killed leaves them.
  const isPlaceholder = ({before, after}: Change): boolean =>
    !before && after?.hash === EMPTY && after.permissions === 0o444;
  const notes = {
    uncovered: uncovered.map(path => prefix + path),
    beyondPatch: prefix && changes.length > 0 && isRootOfRepository(root) ? [prefix] : [],
    placeholders: changes.filter(isPlaceholder).map(({path}) => path),
    lostFolders: part.ignored.map(path => prefix + path).filter(isLost),
  };
  return {author: 'agent', changes: changes.filter(change => !isPlaceholder(change)), notes};
}

/** Those of these new paths that the rules of the first snapshot would have ignored. They start at `prefix`, as `git` does. */
async function ignoredBefore(
  paths: string[],
  changes: Change[],
  git: Git,
  prefix: string,
  {tree, contents}: Comparing,
): Promise<Set<string>> {
  const changed = byPath(changes.filter(({path}) => /(?:^|\/)\.gitignore$/.test(path)));
  if (changed.size === 0 || paths.length === 0) return new Set();
  const past = new Tree(contents.scratchFolder());
  for (const file of ['.gitignore', ...[...new Set(paths.flatMap(foldersAbove))].map(each => `${each}/.gitignore`)]) {
    const before = changed.get(prefix + file)?.before;
    const isAsItWas = !changed.has(prefix + file) && !paths.includes(file) && tree.look(prefix + file)?.isFile();
    mkdirSync(past.fileOf(parentOf(file)), {recursive: true});
    const chunks = isAsItWas ? tree.read(prefix + file, 'file') : before?.hash ? contents.read(before) : [];
    writeFileSync(past.fileOf(file), Buffer.concat([...chunks]));
  }
  // With "./", no name is read as a pattern.
  const input = paths.map(path => `./${path}\0`).join('');
  const found = await git
    .in(past.root, {GIT_WORK_TREE: past.root})
    .records(['check-ignore', '--no-index', '-z', '--stdin'], input, 1);
  return new Set(found.map(path => path.slice(2)));
}
