// `apply --branch`. It is the user's own commit, so their filters and line ends apply. No hook runs.
import {join} from 'node:path';
import pMap from 'p-map';
import {invalid} from '../base/errors.js';
import type {Contents} from './contents.js';
import {type Git, type IndexEntry, shown} from './git.js';
import {merged} from './merge.js';
import {type Change, isSame, type Version} from './patch.js';
import {foldersAbove, kindOfMode, MODES} from './tree.js';

/** `mark` is a line of the message by which a repeat knows its commit. There is no `parent` in a new repository. */
export type Commit = {branch: string; parent: string | undefined; subject: string; mark: string};

/** Makes a branch with one commit, which holds the changes and nothing else. `git` is in the repository's root. */
export async function commitTo(
  commit: Commit,
  changes: Change[],
  git: Git,
  contents: Contents,
  isDryRun: boolean,
): Promise<{paths: string[]; conflicts: string[]}> {
  const {branch, parent, subject, mark} = commit;
  const ref = `refs/heads/${branch}`;
  if (branch.startsWith('-') || branch === 'HEAD' || (await git.attempt(['check-ref-format', ref])).code !== 0)
    throw invalid(`${JSON.stringify(branch)} cannot be the name of a branch. Choose another.`);
  const existing = await git.attempt(['cat-file', 'commit', ref]);
  if (existing.stdout.includes(`\n${mark}\n`)) return {paths: [], conflicts: []};
  if (existing.code === 0) throw invalid(`The branch ${branch} exists. Choose a new name.`);

  const rows = parent ? await git.records(['ls-tree', '-r', '-z', '--full-tree', parent]) : [];
  const inParent = new Map(
    rows.map(row => [row.slice(row.indexOf('\t') + 1), row.slice(0, row.indexOf('\t')).split(' ')]),
  );
  const blob = async (oid: string): Promise<string> => contents.add([await git.bytes(['cat-file', 'blob', oid])]);
  const store = (version: Version, flag = '--no-filters'): Promise<string> =>
    git.text(['hash-object', '-w', '--stdin', flag], contents.bytesOf(version));
  const asStored = async (path: string, version: Version | undefined): Promise<Version | undefined> =>
    version && version.kind !== 'link'
      ? {...version, hash: await blob(await store(version, `--path=${shown(path)}`))}
      : version;
  const entryOf = async ({path, before, after}: Change): Promise<(IndexEntry & {isStuck?: boolean})[]> => {
    const [mode = '', , oid = ''] = inParent.get(path) ?? [];
    const kind = kindOfMode(mode);
    const now = kind && {kind, hash: await blob(oid)};
    const result = await merged([await asStored(path, before), now, await asStored(path, after)], git, contents);
    if (result === 'conflict') return [{path, mode, oid, isStuck: true}];
    if (isSame(result, now)) return [];
    return [result ? {path, mode: MODES[result.kind], oid: await store(result)} : {path, mode: '0', oid}];
  };
  const entries = (await pMap(changes, entryOf, {concurrency: 4})).flat();
  for (const {path, mode} of entries) if (mode === '0') inParent.delete(path);
  const folders = new Set([...inParent.keys()].flatMap(foldersAbove));
  // Git would silently drop a file, a folder or a submodule that is in the way.
  const isInTheWay = (path: string): boolean =>
    folders.has(path) || foldersAbove(path).some(each => inParent.has(each));
  const conflicts = entries.filter(({path, mode, isStuck}) => isStuck || (mode !== '0' && isInTheWay(path)));
  if (conflicts.length > 0) return {paths: [], conflicts: conflicts.map(({path}) => path)};

  const restored = {paths: entries.map(({path}) => path), conflicts: []};
  if (isDryRun) return restored;
  const own = git.withOwnIndex(join(contents.scratchFolder(), 'index'));
  await own.text(['read-tree', parent ?? '--empty']);
  await own.setEntries(entries.toSorted((a, b) => Number(a.mode) - Number(b.mode)));
  // A partial clone lacks the blobs that it has not needed.
  const tree = await own.text(['write-tree', '--missing-ok']);
  const made = await git.text(
    ['commit-tree', tree, ...(parent ? ['-p', parent] : [])],
    Buffer.from(`${subject}\n\n${mark}\n`),
  );
  await git.text(['update-ref', '-m', 'subagent-bridge apply', ref, made, '']);
  return restored;
}
