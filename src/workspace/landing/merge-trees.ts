// Works out what the work makes of a branch's tip. It writes only objects, so neither the copy nor the user's folder is touched.
import type {Contents} from '../contents.js';
import {exists, failureOf, type Git} from '../git.js';
import {byPath, type Change} from '../patch.js';
import {write} from '../restore.js';

export type Tip = {branch: string; commit: string; tree: string};

/** With `conflicts`, the `tree` has their markers. `uncommitted` are the user's files that the work cannot do without. */
export type Merged = {tree: string; conflicts: string[]; uncommitted: string[]};

/** `git` is the user's, so their filters, line ends and merge drivers apply. */
export type Merging = {git: Git; commonDir: string; contents: Contents};

/** The `changes` were made on the commit `base`, and perhaps on uncommitted work. None of that gets into the tree, in the files that are `trimmed`. */
export async function mergeOnto(
  tip: Tip,
  base: string,
  changes: Change[],
  merging: Merging,
  trimmed = changes,
): Promise<Merged> {
  const [before, after] = await Promise.all([
    treeWith(base, trimmed, 'before', merging),
    treeWith(base, changes, 'after', merging),
  ]);
  if (before === tip.tree) return {tree: after, conflicts: [], uncommitted: []};

  const {git} = await scratchAt(tip.commit, merging);
  const labels = {[`GITHEAD_${tip.commit}`]: tip.branch, [`GITHEAD_${after}`]: 'this task'};
  // Unlike a rebase or a cherry-pick, it leaves no state that an agent could go on with, or commit half of.
  const finished = await git.with(labels).attempt(['merge-recursive', before, '--', tip.commit, after]);
  const unmerged = finished.code === 1 ? await git.records(['ls-files', '-z', '--unmerged']) : [];
  const conflicts = [...new Set(unmerged.map(row => row.slice(row.indexOf('\t') + 1)))];
  if (finished.code !== 0 && conflicts.length === 0)
    throw failureOf({...finished, stderr: finished.stderr || finished.stdout.toString()});
  if (conflicts.length === 0) return {tree: await treeOf(git), conflicts, uncommitted: []};

  await git.withPaths(['update-index', '--force-remove'], conflicts);
  await git.withPaths(['update-index', '--add', '--replace'], await git.records(['ls-files', '-z', '--others']));
  const work = byPath(changes);
  const uncommitted: string[] = [];
  for (const {path, after: own} of await git.differences(['diff-tree', base, before])) {
    // A file that the work has moved is in conflict under its new name.
    if (!conflicts.includes(path) && work.get(path)?.after) continue;
    const search = ['log', '-1', '--format=%H', '--no-patch', `--find-object=${own.oid}`, `${base}..${tip.commit}`];
    if (!exists(own) || (await git.text(search)) === '') uncommitted.push(path);
  }
  return {tree: await treeOf(git), conflicts, uncommitted};
}

/** An empty folder with an index of its own, which holds this commit. */
export async function scratchAt(
  commit: string,
  {git, commonDir, contents}: Merging,
): Promise<{git: Git; folder: string}> {
  const folder = contents.scratchFolder();
  const own = git.in(folder, {GIT_DIR: commonDir, GIT_WORK_TREE: folder}).withOwnIndex(`${folder}.index`);
  await own.text(['read-tree', commit]);
  return {git: own, folder};
}

async function treeWith(base: string, changes: Change[], side: 'before' | 'after', merging: Merging): Promise<string> {
  const {git, folder} = await scratchAt(base, merging);
  const files = changes.flatMap(({path, [side]: version}) => (version ? {path, after: version} : []));
  const missing = changes.flatMap(({path, [side]: version}) => (version ? [] : path));
  await write(files, folder, merging.contents, git.signal);
  await git.withPaths(['update-index', '--force-remove'], missing);
  await git.withPaths(['update-index', '--add', '--replace'], [...byPath(files).keys()]);
  return treeOf(git);
}

function treeOf(git: Git): Promise<string> {
  // A partial clone lacks the blobs that it has not needed.
  return git.text(['write-tree', '--missing-ok']);
}
