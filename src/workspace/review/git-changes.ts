// What a review by itself looks at, in a repository. It writes nothing there, and runs no program that the repository names.
import {cpSync, existsSync} from 'node:fs';
import {join} from 'node:path';
import {gitSettingsOf} from '../../request/agent-settings.js';
import type {ReviewSubject} from '../../request/request.js';
import type {Contents} from '../contents.js';
import {others} from '../copy.js';
import {FileReader} from '../file-reader.js';
import {exists, type Git, type IndexEntry} from '../git.js';
import {scopeOf} from '../git-folder.js';
import {commitNamed} from '../opening.js';
import {byPath, type Change, differs, type Version} from '../patch.js';
import {coreSettingsAt, isOn, type Repository, repositoryAt} from '../repository.js';
import {paced, Tree} from '../tree.js';
import type {Context} from '../workspace.js';

const SUBMODULE = '160000';
const SHALLOW = 'In a shallow clone, fetch more history first';

/** With a `commit`, the folder is a copy that has it checked out. */
export async function changesInGit(
  {base, commit}: ReviewSubject,
  cwd: string,
  contents: Contents,
  context: Context,
): Promise<{root: string; changes: Change[]}> {
  const [repository, settings] = await Promise.all([repositoryAt(context.git, cwd), coreSettingsAt(context.git, cwd)]);
  const {root, gitDir} = repository;
  const unfiltered = gitSettingsOf(root).filters.flatMap(name =>
    ['clean=', 'process=', 'required=false'].map(setting => `filter.${name}.${setting}`),
  );
  // "git diff" writes to the index what it learns of touched files.
  const index = join(contents.scratchFolder(), 'index');
  if (existsSync(join(gitDir, 'index'))) cpSync(join(gitDir, 'index'), index, {preserveTimestamps: true});
  const git = context.git
    .asUser()
    .in(root, {GIT_INDEX_FILE: index})
    .configured(['core.splitIndex=false', ...unfiltered]);
  const start =
    (await startOf({base, commit}, repository, git, context)) ??
    (await git.text(['hash-object', '-t', 'tree', '--stdin'], ''));
  const [differences, untracked] = await Promise.all([
    git.differences(
      commit ? ['diff-tree', start, 'HEAD'] : ['diff', '--no-ext-diff', '--ignore-submodules=dirty', start],
    ),
    commit ? [] : others(git, scopeOf(root, cwd, context.storage.realStateDir), '--exclude-standard'),
  ]);

  const hasModes = isOn(settings.get('filemode'), true);
  const reader = new FileReader(new Tree(root, hasModes), contents, contents.scratch);
  const versionsOf = async (entries: IndexEntry[]): Promise<Map<string, Version | undefined>> => {
    const blobs = entries.filter(entry => exists(entry) && entry.mode !== SUBMODULE);
    const read = await reader.readBlobs(blobs, git, contents);
    const versions = new Map(blobs.map(({path}, at) => [path, read[at]]));
    for (const {path, oid} of entries.filter(({mode}) => mode === SUBMODULE))
      versions.set(path, {kind: 'file', hash: await contents.add([Buffer.from(`Subproject commit ${oid}\n`)])});
    return versions;
  };
  const before = await versionsOf(differences.map(each => each.before));
  const after = await versionsOf(differences.map(each => each.after).filter(({mode}) => commit || mode === SUBMODULE));
  const paths = new Set([...byPath(differences).keys(), ...untracked.filter(path => !path.endsWith('/'))]);
  const changes: Change[] = [];
  for await (const path of paced([...paths].sort(), git.signal))
    changes.push({
      path,
      before: before.get(path),
      after: commit ? after.get(path) : (after.get(path) ?? (await reader.read(path))),
    });
  return {root, changes: (commit ? changes : await withLineEndsAsCommitted(changes, git, contents)).filter(differs)};
}

/** Where git would store a file with LF, its CRLF in the checkout is no change. */
async function withLineEndsAsCommitted(changes: Change[], git: Git, contents: Contents): Promise<Change[]> {
  const withCrlf = changes.filter(
    ({path, after}) =>
      after?.hash && after.kind !== 'link' && !/^"|[\r\n]/.test(path) && contents.bytesOf(after).includes('\r\n'),
  );
  if (withCrlf.length === 0) return changes;
  const input = withCrlf.map(({path}) => `${path}\n`).join('');
  const [stored, raw] = await Promise.all(
    [[], ['--no-filters']].map(flags =>
      git
        .configured(['core.safecrlf=false'])
        .text(['hash-object', '--stdin-paths', ...flags], input)
        .then(text => text.split('\n')),
    ),
  );
  const converted = byPath(changes);
  for (const {path, before, after} of withCrlf.filter((_, index) => stored?.[index] !== raw?.[index])) {
    const text = contents
      .bytesOf(after as Version)
      .toString('latin1')
      .replaceAll('\r\n', '\n');
    converted.set(path, {
      path,
      before,
      after: {...(after as Version), hash: await contents.add([Buffer.from(text, 'latin1')])},
    });
  }
  return [...converted.values()];
}

/** None before the first commit. */
async function startOf(
  {base, commit}: ReviewSubject,
  {root, head}: Repository,
  git: Git,
  context: Context,
): Promise<string | undefined> {
  if (base !== undefined) {
    const {code, stdout} = await git.attempt(['merge-base', await commitNamed(base, root, context), 'HEAD']);
    if (code !== 0) throw new Error(`${base} and HEAD have no commit in common. ${SHALLOW}`);
    return stdout.toString().trim();
  }
  if (commit === undefined) return head.commit;
  const [, parent] = /^tree \w+\nparent (\w+)/.exec(await git.text(['cat-file', 'commit', 'HEAD'])) ?? [];
  if (parent && (await git.attempt(['cat-file', '-e', parent])).code !== 0)
    throw new Error(`the parent of ${commit} is missing. ${SHALLOW}`);
  return parent;
}
