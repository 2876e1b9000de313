import {constants, existsSync} from 'node:fs';
import {copyFile, cp, mkdir, readdir, readFile, rm, symlink} from 'node:fs/promises';
import {dirname, join, relative, resolve} from 'node:path';
import pMap from 'p-map';
import {foldersUpFrom, futureFolder, isInside} from '../request/folder.js';
import {type Git, shown} from './git.js';
import type {Worktree} from './record.js';
import type {Repository} from './repository.js';
import {AT_ONCE, parentOf, WorkTree} from './work-tree.js';

const INCLUDE = '.worktreeinclude';
const TRIES = 5;
const NOBODY = {
  GIT_AUTHOR_NAME: 'subagent-bridge',
  GIT_AUTHOR_EMAIL: '',
  GIT_COMMITTER_NAME: 'subagent-bridge',
  GIT_COMMITTER_EMAIL: '',
};

export async function commitNamed(git: Git, ref: string): Promise<string> {
  const {code, stdout} = await git.attempt(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  if (code !== 0) throw new Error(`--base (\`base\`) ${JSON.stringify(ref)} names no commit`);
  return stdout.toString().trim();
}

/**
 * Makes a linked worktree with no branch: at `base`, or else as the repository's folder is now. `git` is in that folder, and
 * `scope` limits it. Gives the repositories inside, which are not copied.
 */
export async function makeWorktree(
  {path, base}: Worktree,
  repository: Repository,
  git: Git,
  scope: string[],
): Promise<string[]> {
  const start = base ?? repository.head.commit ?? (await emptyCommit(git));
  for (let tries = 1; ; tries++) {
    try {
      await git.text(['worktree', 'add', '--detach', '--no-checkout', path, start]);
      break;
    } catch (error) {
      // Git stumbles over the half-made folder of another that is being added.
      if (tries === TRIES || !/\/worktrees\//.test(String(error))) throw error;
    }
  }
  const copy = git.in(path);
  const list = (...flags: string[]): Promise<string[]> => git.records(['ls-files', '-z', ...flags, ...scope]);
  const included = existsSync(join(repository.root, INCLUDE))
    ? await list('--others', '--ignored', `--exclude-from=${INCLUDE}`)
    : [];
  // A partial clone has to fetch what it lacks.
  if (base)
    await copy
      .with({GIT_ALLOW_PROTOCOL: process.env.GIT_ALLOW_PROTOCOL})
      .text(['reset', '--hard', '--quiet', '--no-recurse-submodules']);
  const index = await (base ? copy : git).records(['ls-files', '-z', '--stage', '-t']);
  const pathOf = (row: string): string => row.slice(row.indexOf('\t') + 1);
  const untracked = base ? [] : await list('--others', '--exclude-standard');
  await copyFiles(
    [...new Set([...(base ? [] : index.map(pathOf)), ...untracked, ...included])],
    repository.root,
    path,
    git.signal,
  );
  if (!base) {
    await copy.text(['update-index', '-z', '--index-info'], index.map(row => `${row.slice(2)}\0`).join(''));
    const skipped = index.filter(row => row.startsWith('S')).map(row => `${pathOf(row)}\0`);
    if (skipped.length > 0) await copy.text(['update-index', '--skip-worktree', '-z', '--stdin'], skipped.join(''));
    // Or each "git status" of the agent, which cannot write the index, would read every file.
    await copy.attempt(['update-index', '-q', '--ignore-submodules', '--refresh']);
  }
  const modules = index.filter(row => row.startsWith('160000', 2)).map(pathOf);
  const used = modules.filter(each => existsSync(join(repository.root, shown(each), '.git')));
  return [...used, ...untracked.filter(each => each.endsWith('/'))].map(shown);
}

/** The project's restrictions hold in the copy as they are now, also where git ignores their files or `base` is older. */
export async function copySettings({origin, path}: Worktree, cwd: string, settings: string[]): Promise<void> {
  await mkdir(join(path, relative(origin, cwd)), {recursive: true});
  for (const folder of foldersUpFrom(cwd).filter(each => isInside(origin, each))) {
    for (const name of settings.filter(each => existsSync(join(folder, each)))) {
      const target = join(path, relative(origin, folder), name);
      // Through a link, the copy could be made in the user's own folder.
      if (futureFolder(dirname(target)) !== dirname(target)) continue;
      await rm(target, {recursive: true, force: true});
      await cp(join(folder, name), target, {recursive: true, verbatimSymlinks: true});
    }
  }
}

/** Git makes no worktree without a commit. */
async function emptyCommit(git: Git): Promise<string> {
  return git.with(NOBODY).text(['commit-tree', '-m', 'Nothing yet', await git.text(['mktree'], '')]);
}

/** A file that is there already stays. */
async function copyFiles(paths: string[], from: string, to: string, signal: AbortSignal): Promise<void> {
  const [source, target] = [new WorkTree(from), new WorkTree(to)];
  const folders = new Map<string, Promise<unknown>>([['', Promise.resolve()]]);
  // One level at a time, so that no link is followed.
  const make = (folder: string): Promise<unknown> => {
    const making =
      folders.get(folder) ??
      make(parentOf(folder)).then(
        async () => (await new WorkTree(to).isFolder(folder)) || mkdir(target.fileOf(folder)),
      );
    folders.set(folder, making);
    return making;
  };
  const copy = async (path: string): Promise<void> => {
    const stats = path.endsWith('/') ? undefined : await source.look(path);
    if (stats?.isDirectory()) await make(path);
    const kind = source.kindOf(stats);
    if (!kind) return;
    await make(parentOf(path));
    const copying =
      kind === 'link'
        ? symlink(await source.read(path, kind), target.fileOf(path))
        : copyFile(source.fileOf(path), target.fileOf(path), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await copying.catch(error => error.code === 'EEXIST' || Promise.reject(error));
  };
  await pMap(paths, copy, {...AT_ONCE, signal});
}

/** The files in it that were written after this time, such as by the user. */
export async function editedSince({path}: Worktree, time: number, git: Git): Promise<string[]> {
  const tree = new WorkTree(path);
  const paths = await git.in(path).records(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  const edited = await pMap(
    paths,
    async each => (Number((await tree.look(each))?.ctimeMs) > time ? each : []),
    AT_ONCE,
  );
  return edited.flat();
}

/** Takes it off the repository's list. Not `git worktree prune`, which would also drop the user's own on a disk that is not mounted. */
export async function unregister({path, commonDir}: Worktree): Promise<void> {
  const folder = join(commonDir, 'worktrees');
  for (const name of await readdir(folder).catch(() => [])) {
    const leadsTo = await readFile(join(folder, name, 'gitdir'), 'utf8').catch(() => '');
    if (resolve(folder, name, leadsTo.trim()) === join(path, '.git'))
      await rm(join(folder, name), {recursive: true, force: true});
  }
}
