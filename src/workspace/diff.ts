// Changes as text, and in figures.
import {isUtf8} from 'node:buffer';
import {linkSync, mkdirSync, statSync} from 'node:fs';
import {join, relative} from 'node:path';
import type {FileChange} from '../outcome/outcome.js';
import type {Contents} from './contents.js';
import {type Git, shown} from './git.js';
import {makeGitDir} from './git-folder.js';
import {type Change, isPlain, isWhole} from './patch.js';
import {MODES, paced} from './tree.js';

const POINTER = 'version https://git-lfs.github.com/spec/v1\n';

/** As `git apply` takes them. Text that is not UTF-8 goes as binary, so that a string holds all of it exactly. */
export async function diffOf(changes: Change[], git: Git, contents: Contents): Promise<string> {
  const [text, others]: [Change[], Change[]] = [[], []];
  for await (const change of paced(changes.filter(isPlain), git.signal)) {
    const sides = [change.before, change.after].flatMap(version => (version ? [contents.bytesOf(version)] : []));
    ([Buffer.from(change.path, 'latin1'), ...sides].every(isUtf8) ? text : others).push(change);
  }
  const exactly = ['--binary'];
  return (await diff(text, true, exactly, git, contents)) + (await diff(others, false, exactly, git, contents));
}

/** For a reviewer: a moved file is one change, and a binary one is only named. No attribute of the project can hide a text. */
export function readableDiffOf(changes: Change[], git: Git, contents: Contents): Promise<string> {
  return diff(changes.filter(isPlain), true, ['--find-renames'], git, contents);
}

async function diff(
  changes: Change[],
  isText: boolean,
  flags: string[],
  git: Git,
  contents: Contents,
): Promise<string> {
  if (changes.length === 0) return '';
  const gitDir = makeGitDir(contents.scratchFolder(), {
    attributes: isText ? '' : '* -diff\n',
    config: `bare = true\nquotePath = ${!isText}\n`,
  });
  const treeOf = async (side: 'before' | 'after'): Promise<string> => {
    const own = git.through(gitDir).with({GIT_INDEX_FILE: join(gitDir, side)});
    const files = changes.flatMap(({path, [side]: version}) => (version ? {path, ...version} : []));
    const names = files.map(file => `${relative(gitDir, contents.fileOf(file))}\n`).join('');
    const oids = (await own.text(['hash-object', '-w', '--no-filters', '--stdin-paths'], names)).split('\n');
    const entries = files.map(({path, kind}, index) => ({path, mode: MODES[kind], oid: oids[index] ?? ''}));
    await own.setEntries(entries, '-c', 'core.protectNTFS=false');
    return own.text(['write-tree']);
  };
  const trees = await Promise.all([treeOf('before'), treeOf('after')]);
  return (await git.through(gitDir).bytes(['diff-tree', '-r', '--patch', ...flags, ...trees])).toString();
}

/**
 * `git apply` holds a patch against what Git LFS stores for a file, and passes new content through. So that old side becomes
 * the pointer, which follows from the hash and needs no filter to be run. `git` is in the user's repository.
 */
export async function withLfsPointers(changes: Change[], git: Git, contents: Contents): Promise<Change[]> {
  if ((await git.attempt(['config', '--get-regexp', '^filter\\.lfs\\.(clean|process)$'])).code !== 0) return changes;
  const {stdout} = await git.attempt(['check-attr', '-z', '--stdin', 'filter'], {
    input: changes.map(({path}) => `${path}\0`).join(''),
  });
  const inLfs = new Set([...stdout.toString('latin1').matchAll(/([^\0]+)\0filter\0lfs\0/g)].map(([, path]) => path));
  const result: Change[] = [];
  for (const change of changes) {
    const {before} = change;
    const size =
      before?.hash && before.kind !== 'link' && inLfs.has(change.path) ? statSync(contents.fileOf(before)).size : 0;
    const isContent = before && size > 0 && (size > 1024 || !contents.bytesOf(before).includes(POINTER));
    const pointer = Buffer.from(`${POINTER}oid sha256:${before?.hash}\nsize ${size}\n`);
    result.push(isContent ? {...change, before: {...before, hash: await contents.add([pointer])}} : change);
  }
  return result;
}

/** Without the ignored ones. A binary file counts no lines. */
export async function statOf(all: Change[], git: Git, contents: Contents): Promise<FileChange[]> {
  const changes = all.filter(({isIgnored}) => !isIgnored);
  if (changes.length === 0) return [];
  const folder = contents.scratchFolder();
  for (const side of ['a', 'b']) mkdirSync(join(folder, side));
  for await (const [index, change] of paced(changes.entries(), git.signal)) {
    for (const [side, version] of isWhole(change) ? Object.entries({a: change.before, b: change.after}) : [])
      if (version) linkSync(contents.fileOf(version), join(folder, side, String(index)));
  }
  const output = await git
    .through(folder)
    .bytes(['diff', '--no-index', '--numstat', '-z', '--no-renames', 'a', 'b'], {}, 1);
  const rows = output.toString().matchAll(/(\d+)\t(\d+)\t\0?(?:\/dev\/null\0)?[ab]\/(\d+)\0/g);
  const lines = new Map(
    [...rows].map(([, added, removed, index]) => [Number(index), {added: Number(added), removed: Number(removed)}]),
  );
  return changes.map(({path, before, after}, index) => ({
    path: shown(path),
    status: before ? (after ? 'modified' : 'deleted') : 'added',
    ...(lines.get(index) ?? {added: 0, removed: 0}),
  }));
}
