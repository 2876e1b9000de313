// Undo and apply. All is worked out, and each new file is written beside its place, before the first one is touched.
import {type BigIntStats, constants} from 'node:fs';
import {access, chmod, mkdir, readdir, rename, rm, rmdir, symlink, unlink, writeFile} from 'node:fs/promises';
import pMap from 'p-map';
import type {Git} from './git.js';
import {isSame, merged} from './merge.js';
import {type Account, type Change, type FileRecord, hashOf, identityOf, isWhole, type Version} from './record.js';
import {AT_ONCE, foldersAbove, type Kind, parentOf, stampOf, WorkTree} from './work-tree.js';

/** `put-back` applies without a merge, and is not the user's doing. */
export type Direction = 'undo' | 'apply' | 'put-back';
/** With conflicts, nothing was changed. */
export type Restored = {paths: string[]; conflicts: string[]};

type Restoring = {direction: Direction; tree: WorkTree; git: Git; record: FileRecord};
/** What one path is to become. `stats` are of what is there. */
type Plan = {path: string; stats?: BigIntStats; version?: Version; action: 'none' | 'write' | 'remove' | 'conflict'};

/** Nothing that git would refuse in a patch. */
const LEADS_OUT = /(?:^|\/)(?:\.{0,2}|\.git[ .]*|git~1)(?:\/|$)/i;

export async function restore(account: Account, restoring: Restoring, isDryRun: boolean): Promise<Restored> {
  const {direction, tree, record} = restoring;
  const last = record.read('restored');
  const done = new Map(last?.direction === direction ? last.results : []);
  const rewritten = new Map(direction === 'undo' ? record.read('leavings')?.map(({path, left}) => [path, left]) : []);
  const planFor = async (change: Change): Promise<Plan> => {
    const plan = await planOf(change, done.get(change.path), restoring);
    // What a check has made of the agent's work goes with that.
    const left = plan.action === 'conflict' ? rewritten.get(change.path) : undefined;
    return left && isWhole(left) ? planOf(left, undefined, restoring) : plan;
  };
  const plans = await pMap(account.changes.filter(isWhole), planFor, AT_ONCE);
  const due = plans.filter(({action}) => action === 'write' || action === 'remove');
  const removed = new Set(due.flatMap(({path, action}) => (action === 'remove' ? path : [])));
  const isStuck = async (plan: Plan): Promise<boolean> =>
    plan.action === 'conflict' || (plan.action === 'write' && !(await hasRoom(plan, removed, tree)));
  const conflicts = (await pMap(plans, async plan => ((await isStuck(plan)) ? plan.path : []), AT_ONCE)).flat();
  if (conflicts.length > 0) return {paths: [], conflicts};
  if (isDryRun) return {paths: due.map(({path}) => path), conflicts};

  // A second merge might find the same lines again elsewhere, so a repeat goes by this.
  if (direction !== 'put-back')
    record.write('restored', {direction, results: plans.map(({path, version}) => [path, identityOf(version)])});
  const moved = await carryOut(due, restoring);
  if (moved.length > 0) return {paths: [], conflicts: moved};
  const emptied = direction === 'undo' ? account.folders.made : account.folders.removed;
  const now = new WorkTree(tree.root);
  for (const folder of emptied.toSorted().reverse())
    if (await now.isFolder(folder)) await rmdir(now.fileOf(folder)).catch(() => {});
  return {paths: due.map(({path}) => path), conflicts};
}

async function planOf({path, before, after}: Change, done: string | undefined, restoring: Restoring): Promise<Plan> {
  const {direction, tree, git, record} = restoring;
  if (LEADS_OUT.test(path)) return {path, action: 'conflict'};
  const [from, to] = direction === 'undo' ? [after, before] : [before, after];
  const stats = await tree.look(path);
  const kind = tree.kindOf(stats);
  const now = kind && {kind, bytes: await tree.read(path, kind)};
  const asItIs: Plan = {path, action: 'none', version: now && {kind: now.kind, hash: hashOf(now.bytes)}};
  if (identityOf(asItIs.version) === done) return asItIs;
  const base = direction === 'put-back' ? now : await record.contentOf(from);
  const result = await merged([base, now, await record.contentOf(to)], git, record);
  if (result === 'conflict') return {path, action: 'conflict'};
  if (isSame(result, now)) return asItIs;
  if (!result) return {path, stats, action: 'remove'};
  return {
    path,
    stats,
    action: 'write',
    version: {...record.keep(result), permissions: permissionsOf(result.kind, kind, stats, to)},
  };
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
async function hasRoom({path, stats}: Plan, removed: Set<string>, tree: WorkTree): Promise<boolean> {
  const willBeEmpty = async (each: string): Promise<boolean> => {
    if (!(await tree.isFolder(each))) return removed.has(each);
    const names = await readdir(tree.fileOf(each), 'latin1');
    return (await Promise.all(names.map(name => willBeEmpty(`${each}/${name}`)))).every(Boolean);
  };
  if (stats) return tree.kindOf(stats) !== undefined || willBeEmpty(path);
  const isFree = async (folder: string): Promise<boolean> =>
    removed.has(folder) || (await tree.isFolder(folder)) || !(await tree.look(folder));
  return (await Promise.all(foldersAbove(path).map(isFree))).every(Boolean);
}

/** Gives the paths that were changed by someone else meanwhile. It has then changed none. */
async function carryOut(due: Plan[], {tree, record}: Restoring): Promise<string[]> {
  const drafts = new Map<string, Buffer>();
  const draft = async ({path, version}: Plan): Promise<void> => {
    const folders = await Promise.all(
      foldersAbove(path).map(async each => ((await tree.isFolder(each)) ? [each] : [])),
    );
    const [folder = ''] = folders.flat();
    await access(tree.fileOf(folder), constants.W_OK);
    const content = await record.contentOf(version);
    if (!content) return;
    const draftIn = (each: string): Buffer =>
      tree.fileOf(`${each && `${each}/`}.subagent-bridge-${hashOf(path).slice(0, 16)}`);
    // A run that was killed may have left it, in whichever folder was the nearest then.
    for (const each of [...folders.flat(), '']) await rm(draftIn(each), {force: true});
    const file = draftIn(folder);
    drafts.set(path, file);
    if (content.kind === 'link') return symlink(content.bytes, file);
    await writeFile(file, content.bytes, {
      flag: 'wx',
      mode: version?.permissions ?? (content.kind === 'executable' ? 0o777 : 0o666),
    });
    if (version?.permissions !== undefined) await chmod(file, version.permissions);
  };
  try {
    await pMap(due, draft, {...AT_ONCE, stopOnError: false}).catch(({errors}: AggregateError) =>
      Promise.reject(errors[0]),
    );
    const now = new WorkTree(tree.root);
    const isMoved = async ({path, stats}: Plan): Promise<boolean> =>
      !stats?.isDirectory() && stampOf(await now.look(path)) !== stampOf(stats);
    const moved = (await pMap(due, async plan => ((await isMoved(plan)) ? plan.path : []), AT_ONCE)).flat();
    if (moved.length > 0) return moved;
    await pMap(due, ({path, action}) => (action === 'remove' ? unlink(tree.fileOf(path)) : undefined), AT_ONCE);
    for (const {path, stats} of due) {
      const file = drafts.get(path);
      if (!file) continue;
      if (stats?.isDirectory()) await removeEmpty(path, tree);
      if (!stats) await mkdir(tree.fileOf(parentOf(path)), {recursive: true});
      await rename(file, tree.fileOf(path));
      drafts.delete(path);
    }
    return [];
  } finally {
    await pMap(drafts.values(), file => rm(file, {force: true}), AT_ONCE);
  }
}

/** It fails at any file, so nothing is lost that has come meanwhile. */
async function removeEmpty(folder: string, tree: WorkTree): Promise<void> {
  for (const entry of await readdir(tree.fileOf(folder), {encoding: 'latin1', withFileTypes: true}))
    if (entry.isDirectory()) await removeEmpty(`${folder}/${entry.name}`, tree);
  await rmdir(tree.fileOf(folder));
}
