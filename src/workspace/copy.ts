// A copy is a linked git worktree with no branch.

import {constants, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync} from 'node:fs';
import {copyFile} from 'node:fs/promises';
import {basename, dirname, join, relative, resolve} from 'node:path';
import pMap from 'p-map';
import {foldersUpFrom, futureFolder, isInside} from '../request/folder.js';
import {filesBelow} from './caches.js';
import {cloneDependencies} from './dependencies.js';
import {type Git, shown} from './git.js';
import type {Scope} from './git-folder.js';
import {INSTRUCTIONS_IN_SETTINGS, isInstructionFile} from './instruction-files.js';
import type {PatchRecord} from './records.js';
import {repositoryAt} from './repository.js';
import type {Storage} from './storage.js';
import {foldersAbove, paced, Tree} from './tree.js';

const INCLUDE = '.worktreeinclude';
const NOBODY = {
  GIT_AUTHOR_NAME: 'subagent-bridge',
  GIT_AUTHOR_EMAIL: '',
  GIT_COMMITTER_NAME: 'subagent-bridge',
  GIT_COMMITTER_EMAIL: '',
};

/** What a copy gets of the user's folder beside git's files. `settings` are the paths that the call's agents load from a project. */
export type Extras = {cwd: string; settings: string[]; clonesDependencies: boolean};

/** Without a `base`, it starts as the folder is now. */
export type CopyPlan = Extras & {root: string; copy: string; base: string | null; scope: Scope};

/** The part that needs the repository's lock. Gives the repositories inside, which are not copied. */
export async function beginCopy({root, copy, base, scope}: CopyPlan, git: Git): Promise<string[]> {
  const {head, commonDir} = await repositoryAt(git, root);
  // Git makes no worktree without a commit.
  const start =
    base ??
    head.commit ??
    (await git.with(NOBODY).text(['commit-tree', '-m', 'Nothing yet', await git.text(['mktree'], '')]));
  await git.text(['worktree', 'add', '--detach', '--no-checkout', copy, start]);
  // git-crypt looks for its keys in each worktree's own git folder.
  if (existsSync(join(commonDir, 'git-crypt')))
    symlinkSync(join(commonDir, 'git-crypt'), join((await repositoryAt(git, copy)).gitDir, 'git-crypt'), 'junction');
  if (base) return [];
  const index = await git.records(['ls-files', '-z', '--stage', '-t']);
  const pathOf = (row: string): string => row.slice(row.indexOf('\t') + 1);
  const untracked = await others(git, scope, '--exclude-standard');
  await copyFiles([...index.map(pathOf), ...untracked], root, copy, git.signal);
  await git.in(copy).text(['update-index', '-z', '--index-info'], index.map(row => `${row.slice(2)}\0`).join(''));
  const skipped = index.filter(row => row.startsWith('S')).map(row => `${pathOf(row)}\0`);
  if (skipped.length > 0)
    await git.in(copy).text(['update-index', '--skip-worktree', '-z', '--stdin'], skipped.join(''));
  return untracked.filter(path => path.endsWith('/'));
}

/** The part that runs the user's filters, which may be slow. Gives the submodules that are left empty. */
export async function finishCopy(plan: CopyPlan, git: Git): Promise<string[]> {
  const {root, copy, base} = plan;
  const there = git.in(copy);
  if (base) await there.text(['reset', '--hard', '--quiet', '--no-recurse-submodules']);
  // Or each "git status" of the agent, which cannot write the index, would read every file.
  else await there.attempt(['update-index', '-q', '--ignore-submodules', '--refresh']);
  const [index] = await Promise.all([there.records(['ls-files', '-z', '--stage']), addExtras(plan, git)]);
  const modules = index.filter(row => row.startsWith('160000')).map(row => row.slice(row.indexOf('\t') + 1));
  return modules.filter(path => existsSync(join(root, shown(path), '.git')));
}

/** `git` is in the root. Settings that hold one of the `changed` paths stay as they are. */
export async function addExtras(plan: Omit<CopyPlan, 'base'>, git: Git, changed: string[] = []): Promise<void> {
  const {root, copy, cwd, settings, scope} = plan;
  const [ignored, included] = await Promise.all([
    ignoredIn(git, scope),
    existsSync(join(root, INCLUDE)) ? others(git, scope, '--ignored', `--exclude-from=${INCLUDE}`) : [],
  ]);
  if (plan.clonesDependencies) await cloneDependencies(ignored, plan, git.signal);
  // People often keep their own instructions out of git.
  await copyFiles([...ignored.filter(isInstructionFile), ...included], root, copy, git.signal);

  // The project's restrictions hold in the copy as they are now, also where git ignores their files or `base` is older.
  mkdirSync(join(copy, relative(root, cwd)), {recursive: true});
  for (const folder of foldersUpFrom(cwd).filter(each => isInside(root, each))) {
    for (const name of [...settings, ...INSTRUCTIONS_IN_SETTINGS].filter(each => existsSync(join(folder, each)))) {
      const target = join(copy, relative(root, folder), name);
      // Through a link, the copy could be made in the user's own folder.
      if (futureFolder(dirname(target)) !== dirname(target)) continue;
      if (changed.some(path => isInside(target, join(copy, shown(path))))) continue;
      rmSync(target, {recursive: true, force: true});
      cpSync(join(folder, name), target, {recursive: true, verbatimSymlinks: true});
    }
  }
}

/** A folder that is ignored as a whole is one path, which ends with a slash. */
export function ignoredIn(git: Git, scope: Scope): Promise<string[]> {
  return others(git, scope, '--ignored', '--exclude-standard', '--directory');
}

export async function others(git: Git, {pathspec, holds}: Scope, ...flags: string[]): Promise<string[]> {
  return (await git.records(['ls-files', '-z', '--others', ...flags, ...pathspec])).filter(holds);
}

/** A file that is there already stays. */
export async function copyFiles(paths: string[], from: string, to: string, signal: AbortSignal): Promise<void> {
  const [source, target] = [new Tree(from), new Tree(to)];
  const made = new Set<string>();
  const copy = async (path: string): Promise<void> => {
    const stats = path.endsWith('/') ? undefined : source.look(path);
    const kind = source.kindOf(stats);
    // One level at a time, so that no link is followed.
    for (const folder of stats ? [...foldersAbove(path).reverse(), ...(stats.isDirectory() ? [path] : [])] : []) {
      if (!made.has(folder) && !new Tree(to).isFolder(folder)) mkdirSync(target.fileOf(folder));
      made.add(folder);
    }
    if (!kind || new Tree(to).look(path)) return;
    if (kind === 'link') symlinkSync(Buffer.concat([...source.read(path, kind)]), target.fileOf(path));
    else await copyFile(source.fileOf(path), target.fileOf(path), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  };
  await pMap(new Set(paths), copy, {concurrency: 16, signal});
}

/** The files in it that were written after this time, such as by the user. Caches do not count. */
export async function editedSince(copy: string, time: number, git: Git): Promise<string[]> {
  const tree = new Tree(copy);
  // Its git folder may be gone, with the repository.
  const tracked = await git
    .in(copy)
    .records(['ls-files', '-z'])
    .catch(() => []);
  const edited: string[] = [];
  for await (const path of paced(new Set([...tracked, ...filesBelow('', tree)]), git.signal))
    if (tree.kindOf(tree.look(path)) && Number(tree.look(path)?.ctimeMs) > time) edited.push(path);
  return edited;
}

export function removeCopyOf({copy, commonDir}: PatchRecord, storage: Storage): void {
  if (!copy || !commonDir) return;
  unregister(copy, commonDir);
  // By its name, and never by a path that was read from the disk.
  const name = basename(dirname(copy));
  if (/^[\da-f]+$/.test(name)) storage.throwAway(join(storage.area('worktrees'), name), 'worktrees');
}

/** Takes it off the repository's list. Not `git worktree prune`, which would also drop the user's own on a disk that is not mounted. */
function unregister(copy: string, commonDir: string): void {
  const folder = join(commonDir, 'worktrees');
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const link = join(folder, name, 'gitdir');
    try {
      if (resolve(folder, name, readFileSync(link, 'utf8').trim()) !== join(copy, '.git')) continue;
    } catch {
      continue;
    }
    // Without this file, a git that runs meanwhile passes the folder over.
    rmSync(link);
    rmSync(join(folder, name), {recursive: true, force: true});
  }
}
