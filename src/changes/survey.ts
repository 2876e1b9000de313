// A snapshot looks at a repository through a git folder of its own, with a copy of the index. That folder names no program
// and converts nothing, and git writes to no other.
import {constants, mkdirSync, writeFileSync} from 'node:fs';
import {copyFile, readdir, stat, utimes, writeFile} from 'node:fs/promises';
import {join, relative} from 'node:path';
import {isInside} from '../request/folder.js';
import {homeIn} from '../request/home.js';
import {errnoOf} from '../settlement/errors.js';
import {failureOf, type Git, recordsIn} from './git.js';
import {coreSettingsAt, type Repository, repositoryAt} from './repository.js';

export const AS_THEY_ARE = '* -text -eol -filter -ident -working-tree-encoding\n';
const NO_COMMIT = 'ref: refs/heads/none\n';
const CARRIED = ['filemode', 'symlinks', 'ignorecase', 'precomposeunicode', 'excludesfile', 'sparsecheckout'];

export type IndexEntry = {mode: string; oid: string; path: string};

/** How the files differ from the index. A folder ends with a slash; an untracked one is a repository. */
export type Survey = {differing: IndexEntry[]; untracked: string[]; ignored: string[]; unreadable: string[]};

/** Where to look for untracked files. `isPartial`: that leaves out tracked ones too, which need a look of their own. */
export type Scope = {pathspec: string[]; isPartial: boolean};

export function makeGitDir(gitDir: string, attributes: string): void {
  for (const name of ['objects/info', 'refs', 'info']) mkdirSync(join(gitDir, name), {recursive: true});
  writeFileSync(join(gitDir, 'info/attributes'), attributes);
}

/** `config` has lines of its `core` section. */
export function configure(gitDir: string, config: string, head = NO_COMMIT): void {
  writeFileSync(join(gitDir, 'config'), `[core]\n${config}`);
  writeFileSync(join(gitDir, 'HEAD'), head);
}

/** Makes a snapshot's git folder, and gives the repository that it stands for, with its settings. */
export async function copyGitDir(git: Git, folder: string, gitDir: string): Promise<[Repository, Map<string, string>]> {
  // While git starts.
  const making = Promise.resolve().then(() => makeGitDir(gitDir, AS_THEY_ARE));
  const [from, settings] = await Promise.all([repositoryAt(git, folder), coreSettingsAt(git, folder), making]);
  const carried = CARRIED.flatMap(name =>
    settings.has(name) ? `${name} = ${JSON.stringify(settings.get(name))}\n` : [],
  );
  const format = `repositoryformatversion = 1\n[extensions]\nobjectFormat = ${from.objectFormat}\n`;
  const config = `${carried.join('')}untrackedCache = false\nsplitIndex = false\n${format}`;
  configure(gitDir, config, from.head.commit);
  writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(from.commonDir, 'objects')}\n`);
  const names = await readdir(from.gitDir);
  const indexes = names.filter(name => name === 'index' || name.startsWith('sharedindex.'));
  await Promise.all([
    copyFile(join(from.commonDir, 'info/exclude'), join(gitDir, 'info/exclude')).catch(error => {
      if (errnoOf(error) !== 'ENOENT') throw error;
    }),
    ...indexes.map(name => copyWithTime(join(from.gitDir, name), join(gitDir, name))),
  ]);
  return [from, settings];
}

/** Git reads a file again if it is no older than the index. Without that, an edit of equal size in that second is missed. */
async function copyWithTime(from: string, to: string): Promise<void> {
  const seconds = Math.floor((await stat(from)).mtimeMs / 1000);
  await copyFile(from, to, constants.COPYFILE_FICLONE);
  await utimes(to, seconds, seconds);
}

export function through(git: Git, gitDir: string, workTree: string): Git {
  return git.plain.in(workTree, {GIT_DIR: gitDir, GIT_WORK_TREE: workTree});
}

/** Never the state directory. Of a repository that holds the whole home, as one for dotfiles does, only the call's folder. */
export function scopeOf(root: string, folder: string, stateDir: string): Scope {
  const isPartial = folder !== root && isInside(root, homeIn());
  const pathspec = [
    '--',
    ...(isPartial ? [`:(literal)${relative(root, folder)}`] : []),
    ...(isInside(root, stateDir) ? [`:(exclude,literal)${relative(root, stateDir)}`] : []),
  ];
  return {pathspec, isPartial};
}

/** `git` is one that `through` gave. */
export async function survey(git: Git, {pathspec, isPartial}: Scope, more: string[] = []): Promise<Survey> {
  const found = await status(git, ['--untracked-files=all', ...more, ...pathspec]);
  return isPartial ? {...found, differing: (await status(git, ['--untracked-files=no'])).differing} : found;
}

async function status(git: Git, flags: string[]): Promise<Survey> {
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
  const found: Survey = {differing: [], untracked: [], ignored: [], unreadable};
  for (const record of recordsIn(finished.stdout)) {
    const [type, state = '', , , mode = '', , , oid = '', ...rest] = record.split(' ');
    if (type === '?') found.untracked.push(record.slice(2));
    else if (type === '!') found.ignored.push(record.slice(2));
    // A path in conflict has no one version in the index.
    else if (type === 'u') found.differing.push({mode: '', oid: '', path: rest.slice(2).join(' ')});
    else if (type === '1' && state[1] !== '.') found.differing.push({mode, oid, path: rest.join(' ')});
  }
  return found;
}

/** The commit only spares git from listing every file as new. The agent may have deleted it. */
export function forgetHead(gitDir: string): Promise<void> {
  return writeFile(join(gitDir, 'HEAD'), NO_COMMIT);
}
