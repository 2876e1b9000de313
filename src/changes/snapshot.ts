// The first snapshot: a copy of the index, which vouches for most files, and a copy of each file that it does not vouch for.
import {isUtf8} from 'node:buffer';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import pMap from 'p-map';
import {xdgBase} from '../request/folder.js';
import {type Git, indexInfo, shown} from './git.js';
import {Keeper} from './keeper.js';
import {isRootOfRepository} from './presence.js';
import type {FileRecord, Part, Snapshot} from './record.js';
import {isOn, type Repository} from './repository.js';
import {copyGitDir, type IndexEntry, type Survey, scopeOf, survey, through} from './survey.js';
import {AT_ONCE, stampOf, WorkTree} from './work-tree.js';

/** Some file systems count time in steps of two seconds. */
const TICK_MS = 2000;

/** `stateDir` is a real path. */
export type Taking = {git: Git; record: FileRecord; stateDir: string; now: number};

/** A repository, and the paths in it that its index does not vouch for. */
type Looked = Omit<Part, 'own'> & {repository: Repository; hasModes: boolean; doubtful: string[]};

export async function takeSnapshot(cwd: string, taking: Taking): Promise<Snapshot> {
  const {git, record, now} = taking;
  const top = await lookAt(cwd, '', 0, taking);
  const {root, head} = top.repository;
  const tree = new WorkTree(root, top.hasModes);
  const looked = [top];
  // The loop also visits the repositories that it adds.
  for (const {prefix, inner} of looked) {
    const first = looked.length;
    const lookInside = (path: string, index: number): Promise<Looked> =>
      lookAt(join(root, shown(prefix + path)), `${prefix}${path}/`, first + index, taking);
    looked.push(...(await pMap(inner, lookInside, {concurrency: 4})));
  }

  const keeper = new Keeper(tree, content => record.keepForNow(content));
  const parts: Part[] = [];
  for (const {prefix, doubtful, ignored, inner, emptyModules} of looked) {
    const keep = async (path: string): Promise<Part['own'][number]> => {
      const stats = await tree.look(prefix + path);
      const version = await keeper.keep(prefix + path, stats);
      const isSettled = !version?.hash || Number(stats?.ctimeMs) < now - TICK_MS;
      return {path, version, ...(isSettled && {stamp: stampOf(stats)})};
    };
    const own = await pMap(doubtful, keep, {...AT_ONCE, signal: git.signal});
    parts.push({prefix, own, ignored, inner, emptyModules});
  }
  return {root, cwd, head, hasModes: top.hasModes, takenAt: now, parts};
}

async function lookAt(folder: string, prefix: string, part: number, {git, record, stateDir}: Taking): Promise<Looked> {
  const gitDir = record.gitDirOf(part);
  const [repository, settings] = await copyGitDir(git, folder, gitDir);
  const {root} = repository;
  if (prefix !== '' && root !== folder) throw new Error(`${folder} has a .git, but is no repository`);
  const own = through(git, gitDir, root);
  const look = (): Promise<Survey> => survey(own, scopeOf(root, folder, stateDir), ['--ignored=matching']);
  const listing = (): Promise<string> => own.text(['ls-files', '-z', '--stage', '-v']).then(text => `\0${text}`);
  let [found, index] = await Promise.all([look(), listing()]);

  const hasAttributes = [index, ...found.untracked, ...found.ignored].some(text => text.includes('.gitattributes'));
  const {converted, filtered} = await conversionsIn(git.in(root), repository, settings, hasAttributes);
  // Git takes these for unchanged without a look. In a sparse checkout it looks at those that are there.
  const unwatched = entriesIn(
    index,
    isOn(settings.get('sparsecheckout')) ? /\0h (\d+) (\w+) 0\t([^\0]+)/g : /\0[hsS] (\d+) (\w+) 0\t([^\0]+)/g,
  );
  if (converted.length + unwatched.length > 0) {
    // Entered anew, each is compared with its file byte for byte.
    await own.text(['update-index', '-z', '--index-info'], indexInfo([...converted, ...unwatched]));
    found = await look();
  }

  const modules = entriesIn(index, /\0\w (160000) (\w+) 0\t([^\0]+)/g).map(({path}) => path);
  const repositories = [...modules, ...found.untracked.flatMap(path => (path.endsWith('/') ? path.slice(0, -1) : []))];
  const isThere = (path: string): boolean =>
    isUtf8(Buffer.from(path, 'latin1')) && isRootOfRepository(join(root, shown(path)));
  const files = [...found.differing, ...filtered].map(({path}) => path);
  return {
    repository,
    hasModes: isOn(settings.get('filemode'), true),
    prefix,
    doubtful: [...new Set([...files, ...found.untracked.filter(path => !path.endsWith('/'))])],
    ignored: [...found.ignored, ...found.unreadable],
    inner: repositories.filter(isThere),
    emptyModules: modules.filter(path => !isThere(path)),
  };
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
