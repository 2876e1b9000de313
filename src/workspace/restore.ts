// Changes a folder's files, all or none. All is worked out, and each new file is written beside its place, before the first
// one is touched.
import {
  accessSync,
  type BigIntStats,
  chmodSync,
  constants,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import {type Contents, hashOf, writeChunks} from './contents.js';
import type {Git} from './git.js';
import {merged} from './merge.js';
import {type Change, differs, isSame, type Kind, reversed, type Version} from './patch.js';
import {foldersAbove, paced, parentOf, stampOf, Tree} from './tree.js';

/** Nothing that git would refuse in a patch. */
const LEADS_OUT = /(?:^|\/)(?:\.{0,2}|\.git[ .]*|git~1)(?:\/|$)/i;
const UNSTOPPABLE = new AbortController().signal;

/**
 * `otherwise` is tried if it conflicts, and with `overwrites` nothing does. A file that is as `done` left it has the change
 * already: a second merge might find the same lines elsewhere.
 */
export type Wanted = Change & {otherwise?: Change; overwrites?: boolean; done?: Change};
/** `before` is what is there, and its content has been kept. */
export type Write = Change & {stamp?: string};

export async function plan(
  wanted: Wanted[],
  tree: Tree,
  git: Git,
  contents: Contents,
): Promise<{writes: Write[]; conflicts: Change[]}> {
  const writes: Write[] = [];
  const conflicts: Change[] = [];
  for await (const change of paced(wanted, git.signal)) {
    const write = LEADS_OUT.test(change.path) ? undefined : await planOne(change, tree, git, contents);
    if (!write) conflicts.push(change);
    else if (differs(write)) writes.push(write);
  }
  const removed = new Set(writes.flatMap(({path, after}) => (after ? [] : path)));
  const stuck = new Set(writes.filter(({path, after}) => after && !hasRoom(path, removed, tree)));
  return {writes: writes.filter(write => !stuck.has(write)), conflicts: [...conflicts, ...stuck]};
}

async function planOne(
  {otherwise, overwrites, done, ...change}: Wanted,
  tree: Tree,
  git: Git,
  contents: Contents,
): Promise<Write | undefined> {
  const {path, isIgnored} = change;
  const stats = tree.look(path);
  const kind = tree.kindOf(stats);
  const now = kind && {
    kind,
    hash: await writeChunks(tree.read(path, kind)),
    permissions: Number((stats?.mode ?? 0n) & 0o777n),
  };
  if ((done && isSame(now, done.after)) || isSame(now, change.after)) return {path};
  if (now && now.hash !== change.before?.hash) now.hash = await contents.add(tree.read(path, now.kind));
  for (const {before, after} of [change, otherwise ?? []].flat()) {
    const result = await merged([overwrites ? now : before, now, after], git, contents);
    if (result === 'conflict') continue;
    const version = result && {...result, permissions: permissionsOf(result.kind, kind, stats, after)};
    return {path, isIgnored, before: now, after: version, stamp: stats?.isDirectory() ? undefined : stampOf(stats)};
  }
  return undefined;
}

/** A file that is there keeps its own. Git knows only whether one is executable. */
function permissionsOf(
  kind: Kind,
  kindNow: Kind | undefined,
  stats: BigIntStats | undefined,
  to: Version | undefined,
): number | undefined {
  if (!stats?.isFile()) return to?.permissions;
  const now = Number(stats.mode & 0o777n);
  if (kind === kindNow) return now;
  return to?.permissions ?? (kind === 'executable' ? now | ((now & 0o444) >> 2) : now & ~0o111);
}

/** Whether nothing that stays is in the way: a file or a link in the place of a folder above, or files in a folder of that name. */
export function hasRoom(path: string, removed: Set<string>, tree: Tree): boolean {
  if (tree.isFolder(path)) return [...tree.walk(`${path}/`)].every(each => removed.has(each));
  if (tree.look(path)) return tree.kindOf(tree.look(path)) !== undefined;
  return foldersAbove(path).every(folder => removed.has(folder) || tree.isFolder(folder) || !tree.look(folder));
}

/**
 * Gives the paths that somebody else has changed since the plan, and has then changed none. The signal stops it only while
 * nothing is touched. If a write fails, it takes back those before.
 */
export async function write(writes: Write[], root: string, contents: Contents, signal: AbortSignal): Promise<string[]> {
  const tree = new Tree(root);
  const drafts = new Map<string, Buffer>();
  const done: Write[] = [];
  try {
    for await (const {path, after} of paced(writes, signal)) {
      const folder = foldersAbove(path).find(each => tree.isFolder(each)) ?? '';
      accessSync(tree.fileOf(folder), constants.W_OK);
      if (!after) continue;
      const draft = draftOf(path, folder, tree);
      drafts.set(path, draft);
      await writeDraft(after, draft, contents);
    }
    const now = new Tree(root);
    const moved = writes.filter(({path, stamp}) => stamp !== undefined && stampOf(now.look(path)) !== stamp);
    if (moved.length > 0) return moved.map(({path}) => path);
    for (const each of writes.toSorted((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)))) {
      const draft = drafts.get(each.path);
      if (draft) putInPlace(each.path, draft, tree);
      else unlinkSync(tree.fileOf(each.path));
      drafts.delete(each.path);
      done.push(each);
    }
    return [];
  } catch (error) {
    // First, since they may be what has filled the disk.
    for (const draft of drafts.values()) rmSync(draft, {force: true});
    if (done.length > 0)
      await write(
        done.map(({stamp: _stamp, ...each}) => reversed(each)),
        root,
        contents,
        UNSTOPPABLE,
      );
    removeIfEmpty(
      writes.flatMap(({path}) => foldersAbove(path)).filter(folder => !tree.isFolder(folder)),
      root,
    );
    throw error;
  } finally {
    for (const draft of drafts.values()) rmSync(draft, {force: true});
  }
}

async function writeDraft(version: Version, draft: Buffer, contents: Contents): Promise<void> {
  const {kind, permissions} = version;
  if (kind === 'link') return symlinkSync(contents.bytesOf(version), draft);
  await writeChunks(contents.read(version), draft, permissions ?? (kind === 'executable' ? 0o777 : 0o666));
  if (permissions !== undefined) chmodSync(draft, permissions);
}

function putInPlace(path: string, draft: Buffer, tree: Tree): void {
  if (new Tree(tree.root).isFolder(path)) removeFolders(path, tree);
  mkdirSync(tree.fileOf(parentOf(path)), {recursive: true});
  renameSync(draft, tree.fileOf(path));
}

/** It fails at any file, so nothing is lost that has come meanwhile. */
function removeFolders(folder: string, tree: Tree): void {
  for (const entry of readdirSync(tree.fileOf(folder), {encoding: 'latin1', withFileTypes: true}))
    if (entry.isDirectory()) removeFolders(`${folder}/${entry.name}`, tree);
  rmdirSync(tree.fileOf(folder));
}

function draftOf(path: string, folder: string, tree: Tree): Buffer {
  return tree.fileOf(`${folder && `${folder}/`}.subagent-bridge-${hashOf(path).slice(0, 16)}`);
}

/** A run that was killed may have left one, in whichever folder was the nearest then. */
export function removeDrafts(changes: Change[], tree: Tree): void {
  for (const {path} of changes)
    for (const folder of [...foldersAbove(path), ''].filter(each => tree.isFolder(each)))
      rmSync(draftOf(path, folder, tree), {force: true});
}

export function removeIfEmpty(folders: string[], root: string): void {
  const tree = new Tree(root);
  for (const folder of [...new Set(folders)].sort().reverse()) {
    try {
      if (tree.isFolder(folder)) rmdirSync(tree.fileOf(folder));
    } catch {
      // It holds something.
    }
  }
}
