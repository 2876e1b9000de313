// A snapshot looks at a folder through a git folder of its own, with a copy of the index. That names no program and
// converts nothing, and git writes to no other.
import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import {join, relative} from 'node:path';
import {homeIn} from '../home.js';
import {isInside} from '../request/folder.js';
import {failureOf, type Git, type IndexEntry, recordsIn} from './git.js';
import type {Repository} from './repository.js';

const AS_THEY_ARE = '* -text -eol -filter -ident -working-tree-encoding\n';
export const NO_COMMIT = 'ref: refs/heads/none\n';
const COPIED = ['filemode', 'symlinks', 'ignorecase', 'precomposeunicode', 'excludesfile', 'sparsecheckout'];
/** What the bridge puts into a state directory, which may lie in a repository. */
const OF_STATE = /^(?:journal\.sqlite(?:-\w+)?$|(?:changes|worktrees|logs|hosts|kept|locks|reviews)\/)/;

/** How the files differ from the index. A folder ends with a slash; an untracked one is a repository. */
export type Status = {differing: IndexEntry[]; staged: IndexEntry[]} & Record<
  'untracked' | 'ignored' | 'unreadable',
  string[]
>;

/** Where to look for untracked files: not among the bridge's own, and in a repository that holds the home, only in `folder`. */
export type Scope = {pathspec: string[]; holds(path: string): boolean};

/** `config` has lines of its `core` section. */
export function makeGitDir(gitDir: string, {attributes = AS_THEY_ARE, config = '', head = NO_COMMIT} = {}): string {
  for (const name of ['objects/info', 'refs', 'info']) mkdirSync(join(gitDir, name), {recursive: true});
  for (const [name, text] of Object.entries({'info/attributes': attributes, config: `[core]\n${config}`, HEAD: head}))
    writeFileSync(join(gitDir, name), text);
  return gitDir;
}

export function copyGitDir(from: Repository, settings: Map<string, string>, gitDir: string): void {
  const copied = COPIED.flatMap(name =>
    settings.has(name) ? `${name} = ${JSON.stringify(settings.get(name))}\n` : [],
  );
  const format = `repositoryformatversion = 1\n[extensions]\nobjectFormat = ${from.objectFormat}\n`;
  makeGitDir(gitDir, {
    config: `${copied.join('')}untrackedCache = false\nsplitIndex = false\n${format}`,
    head: from.head.commit,
  });
  writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(from.commonDir, 'objects')}\n`);
  const excludes = join(from.commonDir, 'info/exclude');
  if (existsSync(excludes)) copyFileSync(excludes, join(gitDir, 'info/exclude'));
  for (const name of readdirSync(from.gitDir).filter(each => each === 'index' || each.startsWith('sharedindex.'))) {
    // Git reads a file again if it is no older than the index. Without that, an edit of equal size in that second is missed.
    const seconds = Math.floor(statSync(join(from.gitDir, name)).mtimeMs / 1000);
    copyFileSync(join(from.gitDir, name), join(gitDir, name), constants.COPYFILE_FICLONE);
    utimesSync(join(gitDir, name), seconds, seconds);
  }
}

/** The path, as git gives it, of a folder inside the root. It ends with a slash, unless it is empty. */
export function prefixOf(root: string, folder: string): string {
  return Buffer.from(relative(root, folder).replaceAll('\\', '/').replace(/.$/s, '$&/')).toString('latin1');
}

export function scopeOf(root: string, folder: string, stateDir: string): Scope {
  const state = isInside(root, stateDir) ? prefixOf(root, stateDir) : undefined;
  return {
    pathspec: folder !== root && isInside(root, homeIn()) ? ['--', `:(literal)${relative(root, folder)}`] : [],
    holds: path => state === undefined || !path.startsWith(state) || !OF_STATE.test(path.slice(state.length)),
  };
}

/** `git` goes through a snapshot's own git folder. */
export async function statusOf(git: Git, {pathspec, holds}: Scope): Promise<Status> {
  const found = await status(git, ['--untracked-files=all', '--ignored=matching', ...pathspec]);
  const {differing, staged} = pathspec.length > 0 ? await status(git, ['--untracked-files=no']) : found;
  return {...found, differing, staged, untracked: found.untracked.filter(holds), ignored: found.ignored.filter(holds)};
}

async function status(git: Git, flags: string[]): Promise<Status> {
  const finished = await git.attempt([
    'status',
    '--porcelain=v2',
    '-z',
    '--no-renames',
    '--ignore-submodules=all',
    ...flags,
  ]);
  if (finished.code !== 0) throw failureOf(finished);
  const complaints = finished.stderr.matchAll(/could not open directory '(.+\/)': Permission denied/g);
  const unreadable = [...complaints].map(([, folder = '']) => Buffer.from(folder).toString('latin1'));
  const found: Status = {differing: [], staged: [], untracked: [], ignored: [], unreadable};
  for (const record of recordsIn(finished.stdout)) {
    const [type, state = '', , , mode = '', , , oid = '', ...rest] = record.split(' ');
    if (type === '?') found.untracked.push(record.slice(2));
    if (type === '!') found.ignored.push(record.slice(2));
    // A path in conflict has no one version in the index.
    if (type === 'u') found.differing.push({mode: '', oid: '', path: rest.slice(2).join(' ')});
    if (type === '1' && state[0] !== '.') found.staged.push({mode, oid, path: rest.join(' ')});
    if (type === '1' && state[1] !== '.') found.differing.push({mode, oid, path: rest.join(' ')});
  }
  return found;
}
