// `apply --branch`. It is the user's own commit, so their filters and line ends apply. No hook runs.
import {join} from 'node:path';
import pMap from 'p-map';
import {invalid} from '../settlement/errors.js';
import {type Git, indexInfo, shown} from './git.js';
import {isSame, merged} from './merge.js';
import {type Change, type FileRecord, isWhole} from './record.js';
import type {Restored} from './restore.js';
import {type Content, foldersAbove, kindOfMode, MODES} from './work-tree.js';

/** `mark` is a line of the message by which a repeat knows its commit. There is no `parent` in a new repository. */
export type Commit = {branch: string; parent: string | undefined; subject: string; mark: string};

/** Makes a branch with one commit, which holds the changes and nothing else. `git` is in the repository's root. */
export async function commitTo(
  commit: Commit,
  changes: Change[],
  git: Git,
  record: FileRecord,
  isDryRun: boolean,
): Promise<Restored> {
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
  const blob = (oid: string): Promise<Buffer> => git.bytes(['cat-file', 'blob', oid]);
  const store = (bytes: Buffer, flag = '--no-filters'): Promise<string> =>
    git.text(['hash-object', '-w', '--stdin', flag], bytes);
  const asStored = async (path: string, content: Content | undefined): Promise<Content | undefined> =>
    content && content.kind !== 'link'
      ? {...content, bytes: await blob(await store(content.bytes, `--path=${shown(path)}`))}
      : content;
  const entryOf = async ({
    path,
    before,
    after,
  }: Change): Promise<{path: string; mode: string; oid: string; isStuck?: boolean}[]> => {
    const [mode = '', , oid = ''] = inParent.get(path) ?? [];
    const kind = kindOfMode(mode);
    const now = kind && {kind, bytes: await blob(oid)};
    const [from, to] = await Promise.all(
      [before, after].map(async version => asStored(path, await record.contentOf(version))),
    );
    const result = await merged([from, now, to], git, record);
    if (result === 'conflict') return [{path, mode, oid, isStuck: true}];
    if (isSame(result, now)) return [];
    return [result ? {path, mode: MODES[result.kind], oid: await store(result.bytes)} : {path, mode: '0', oid}];
  };
  const entries = (await pMap(changes.filter(isWhole), entryOf, {concurrency: 4})).flat();
  for (const {path, mode} of entries) if (mode === '0') inParent.delete(path);
  const folders = new Set([...inParent.keys()].flatMap(foldersAbove));
  // Git would silently drop a file, a folder or a submodule that is in the way.
  const isInTheWay = (path: string): boolean =>
    folders.has(path) || foldersAbove(path).some(each => inParent.has(each));
  const conflicts = entries.filter(({path, mode, isStuck}) => isStuck || (mode !== '0' && isInTheWay(path)));
  if (conflicts.length > 0) return {paths: [], conflicts: conflicts.map(({path}) => path)};

  const restored = {paths: entries.map(({path}) => path), conflicts: []};
  if (isDryRun) return restored;
  const tree = await record.inScratch(async folder => {
    const own = git.with({GIT_INDEX_FILE: join(folder, 'index')});
    await own.text(['-c', 'core.splitIndex=false', 'read-tree', '--no-sparse-checkout', parent ?? '--empty']);
    await own.text(
      ['update-index', '-z', '--index-info'],
      indexInfo(entries.toSorted((a, b) => Number(a.mode) - Number(b.mode))),
    );
    return own.text(['write-tree']);
  });
  const made = await git.text(
    ['commit-tree', tree, ...(parent ? ['-p', parent] : [])],
    Buffer.from(`${subject}\n\n${mark}\n`),
  );
  await git.text(['update-ref', '-m', 'subagent-bridge apply', ref, made, '']);
  return restored;
}
