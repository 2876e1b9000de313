// The first snapshot: a copy of the index, which vouches for most files, and a copy of each file that it does not vouch for.
import {isUtf8} from 'node:buffer';
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {isRootOfRepository, xdgBase} from '../request/folder.js';
import {CACHES, isCache} from './caches.js';
import type {Contents} from './contents.js';
import {FileReader} from './file-reader.js';
import {isInRepository} from './find-git.js';
import {type Git, type IndexEntry, shown} from './git.js';
import {copyGitDir, makeGitDir, prefixOf, scopeOf, statusOf} from './git-folder.js';
import type {Version} from './patch.js';
import {coreSettingsAt, type Head, isOn, type Repository, repositoryAt} from './repository.js';
import {paced, stampOf, Tree} from './tree.js';

/** Some file systems count time in steps of two seconds. */
const TICK_MS = 2000;
/** Of a folder that git does not track, all files have to be copied. */
const UNTRACKED = {files: 5000, bytes: 128 * 1024 * 1024};
/** There, no rule may say which files hold secrets. */
const USUALLY_IGNORED = ['.env', '.env.*', '!.env.example'];

/** The call's own repository or folder, or one inside it. Its paths start at its `prefix`. */
export type Part = {
  prefix: string;
  /** The files that its index does not vouch for, each with a `stamp` that says that it is unchanged. */
  own: {path: string; version?: Version; stamp?: string}[];
  ignored: string[];
  /** The parts inside it, and submodules that were not checked out. */
  inner: string[];
  emptyModules: string[];
  staged?: IndexEntry[];
};
/** It is stored, so add fields and change none. */
export type Snapshot = {root: string; cwd: string; head: Head; hasModes: boolean; takenAt: number; parts: Part[]};

/** `stateDir` is a real path. */
export type Taking = {git: Git; contents: Contents; stateDir: string};

/** `doubtful` are the paths that its index does not vouch for. */
type Looked = Omit<Part, 'own'> & Pick<Snapshot, 'root' | 'head' | 'hasModes'> & {doubtful: string[]};

export function gitDirOf(part: number, contents: Contents): string {
  return join(contents.work, `git-${part}`);
}

export async function takeSnapshot(cwd: string, takenAt: number, taking: Taking): Promise<Snapshot> {
  const {git, contents} = taking;
  const top = await (isInRepository(cwd) ? lookAtRepository : lookAtFolder)(cwd, '', gitDirOf(0, contents), taking);
  const {root, head, hasModes} = top;
  const looked = [top];
  const way = prefixOf(root, cwd);
  if (top.ignored.some(path => path.endsWith('/') && way.startsWith(path))) top.inner.push(way.slice(0, -1));
  // The loop also visits the parts that it adds.
  for (const {prefix, inner} of looked) {
    for (const path of inner) {
      const folder = join(root, shown(prefix + path));
      const lookAt = isRootOfRepository(folder) ? lookAtRepository : lookAtFolder;
      looked.push(await lookAt(folder, `${prefix}${path}/`, gitDirOf(looked.length, contents), taking));
    }
  }

  const tree = new Tree(root, hasModes);
  const reader = new FileReader(tree, contents, contents.work);
  const parts: Part[] = [];
  for (const {prefix, doubtful, ignored, inner, emptyModules, staged} of looked) {
    // Those with short paths first, such as `.env`, in case that there is no room for all.
    const files = ignored
      .filter(path => !path.endsWith('/') && !isCache(path, tree))
      .sort((a, b) => a.length - b.length);
    const own: Part['own'] = [];
    for await (const path of paced([...doubtful, ...files], git.signal)) {
      const stats = tree.look(prefix + path);
      const version = await reader.read(prefix + path, own.length >= doubtful.length);
      const isSettled = !version?.hash || Number(stats?.ctimeMs) < takenAt - TICK_MS;
      own.push({path, version, ...(isSettled && {stamp: stampOf(stats)})});
    }
    parts.push({prefix, own, ignored, inner, emptyModules, staged});
  }
  return {root, cwd, head, hasModes, takenAt, parts};
}

/** One that is in no repository, or that its repository ignores. */
async function lookAtFolder(root: string, prefix: string, gitDir: string, {git, stateDir}: Taking): Promise<Looked> {
  const [tree, scope] = [new Tree(root), scopeOf(root, root, stateDir)];
  const isApart = (path: string): boolean =>
    !scope.holds(path) || isCache(path, tree) || (path.endsWith('/') && isRootOfRepository(join(root, shown(path))));
  let [files, bytes] = [0, 0];
  // Before git is asked, which would read all of a home folder.
  for await (const path of paced(tree.walk('', isApart), git.signal)) {
    bytes += Number(tree.look(path)?.size ?? 0);
    if (++files > UNTRACKED.files || bytes > UNTRACKED.bytes)
      throw new Error(`${root} has more than 5,000 files or 128 MiB, which is too much without "git init"`);
  }
  writeFileSync(join(makeGitDir(gitDir), 'info/exclude'), [...CACHES, ...USUALLY_IGNORED].join('\n'));
  const {untracked, ignored, unreadable} = await statusOf(git.through(gitDir, root), scope);
  const caches = new Set(untracked.flatMap(path => /^(.*\/)(?:pyvenv\.cfg|CACHEDIR\.TAG)$/.exec(path)?.[1] ?? []));
  const own = untracked.filter(path => ![...caches].some(cache => path.startsWith(cache)));
  return {
    ...{root, head: {}, hasModes: true, prefix, emptyModules: []},
    doubtful: own.filter(path => !path.endsWith('/')),
    ignored: [...ignored, ...unreadable, ...caches],
    inner: repositoriesAmong(own).filter(path => isRepositoryAt(root, path)),
  };
}

async function lookAtRepository(
  folder: string,
  prefix: string,
  gitDir: string,
  {git, stateDir}: Taking,
): Promise<Looked> {
  const [repository, settings] = await Promise.all([repositoryAt(git, folder), coreSettingsAt(git, folder)]);
  const {root, head} = repository;
  if (prefix !== '' && root !== folder) throw new Error(`${folder} has a .git, but is no repository`);
  copyGitDir(repository, settings, gitDir);
  const [own, scope] = [git.through(gitDir, root), scopeOf(root, folder, stateDir)];
  // The slower one first, since to start a program takes some milliseconds.
  let [found, index] = await Promise.all([
    statusOf(own, scope),
    own.text(['ls-files', '-z', '--stage', '-v']).then(text => `\0${text}`),
  ]);

  const hasAttributes = [index, ...found.untracked, ...found.ignored].some(text => text.includes('.gitattributes'));
  const {converted, filtered} = await conversionsIn(git.in(root), repository, settings, hasAttributes);
  // Git takes these for unchanged without a look. In a sparse checkout it looks at those that are there.
  const unwatched = entriesIn(
    index,
    isOn(settings.get('sparsecheckout')) ? /\0h (\d+) (\w+) 0\t([^\0]+)/g : /\0[hsS] (\d+) (\w+) 0\t([^\0]+)/g,
  );
  if (converted.length + unwatched.length > 0) {
    // Entered anew, each is compared with its file byte for byte.
    await own.setEntries([...converted, ...unwatched]);
    found = await statusOf(own, scope);
  }

  const modules = entriesIn(index, /\0\w (160000) (\w+) 0\t([^\0]+)/g).map(({path}) => path);
  const files = [...found.differing, ...filtered].map(({path}) => path);
  return {
    ...{root, head, prefix, staged: found.staged},
    hasModes: isOn(settings.get('filemode'), true),
    doubtful: [...new Set([...files, ...found.untracked.filter(path => !path.endsWith('/'))])],
    ignored: [...found.ignored, ...found.unreadable],
    inner: [...modules, ...repositoriesAmong(found.untracked)].filter(path => isRepositoryAt(root, path)),
    emptyModules: modules.filter(path => !isRepositoryAt(root, path)),
  };
}

function repositoriesAmong(untracked: string[]): string[] {
  return untracked.flatMap(path => (path.endsWith('/') ? path.slice(0, -1) : []));
}

function isRepositoryAt(root: string, path: string): boolean {
  return isUtf8(Buffer.from(path, 'latin1')) && isRootOfRepository(join(root, shown(path)));
}

/** The entries whose blob may not be the file's own bytes. Those of a filter, such as Git LFS, are not worth comparing. */
async function conversionsIn(
  git: Git,
  {commonDir}: Repository,
  settings: Map<string, string>,
  hasAttributes: boolean,
): Promise<{converted: IndexEntry[]; filtered: IndexEntry[]}> {
  const convertsAll = isOn(settings.get('autocrlf'));
  const files = [
    join(commonDir, 'info/attributes'),
    join(xdgBase('XDG_CONFIG_HOME', '.config'), 'git/attributes'),
    '/etc/gitattributes',
  ];
  if (!convertsAll && !hasAttributes && !settings.has('attributesfile') && !files.some(existsSync))
    return {converted: [], filtered: []};
  const allBut = async (...attributes: string[]): Promise<IndexEntry[]> => {
    const listing = await git.text([
      'ls-files',
      '-z',
      '--stage',
      '.',
      ...attributes.map(each => `:(exclude,attr:${each})`),
    ]);
    return entriesIn(`\0${listing}`, /\0(100\d+) (\w+) 0\t([^\0]+)/g);
  };
  const plain = '!ident !working-tree-encoding';
  const [converted, filtered] = await Promise.all([
    allBut(`-text ${plain}`, ...(convertsAll ? [] : [`!text !eol !crlf ${plain}`])),
    allBut('!filter', '-filter'),
  ]);
  return {converted, filtered};
}

function entriesIn(listing: string, pattern: RegExp): IndexEntry[] {
  return [...listing.matchAll(pattern)].map(([, mode = '', oid = '', path = '']) => ({mode, oid, path}));
}
