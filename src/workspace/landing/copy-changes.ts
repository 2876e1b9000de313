// How a copy's files differ from a commit. Both sides are as in a checkout, which filters and line ends may make differ from git's blobs.
import {isAgentSetting} from '../../request/agent-settings.js';
import {FileReader} from '../file-reader.js';
import {exists} from '../git.js';
import {byPath, type Change, differs, isPlain, isRebased, wholePatch} from '../patch.js';
import {paced, Tree} from '../tree.js';
import type {Workspace} from '../workspace.js';
import {type Merging, scratchAt} from './merge-trees.js';

/** `isInCommit` says whether the commit has that path. */
export async function changesSince(
  commit: string,
  paths: {path: string; isInCommit: boolean}[],
  {contents, record}: Workspace,
  merging: Merging,
): Promise<Change[]> {
  const {git, folder} = await scratchAt(commit, merging);
  await git.withPaths(
    ['checkout-index'],
    paths.flatMap(({path, isInCommit}) => (isInCommit ? path : [])),
  );
  const [ofCommit, ofCopy] = [folder, record.copy ?? ''].map(
    place => new FileReader(new Tree(place, record.hasModes === 1), contents, contents.scratch),
  ) as [FileReader, FileReader];
  const changes: Change[] = [];
  for await (const {path} of paced(paths, git.signal))
    changes.push({path, before: await ofCommit.read(path), after: await ofCopy.read(path)});
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/**
 * Makes a part of the work what a person has edited, added or deleted in the copy since an earlier call, beyond the work's own files.
 * Only a copy that began at a commit can tell that from uncommitted work that it began with.
 */
export async function adoptEdits(workspace: Workspace, merging: Merging): Promise<void> {
  const {steps, record} = workspace;
  const {changes, notes, heads} = wholePatch(steps);
  const start = heads?.before.commit;
  if (record.base === null || !start || steps[0]?.author !== 'earlier' || isRebased(steps)) return;
  const git = merging.git.in(record.copy ?? '');
  const [differences, untracked] = await Promise.all([
    git.differences(['diff', '--no-ext-diff', '--ignore-submodules', start]),
    git.records(['ls-files', '-z', '--others', '--exclude-standard']),
  ]);
  const [edited, work] = [new Set(notes.beyondPatch), byPath(changes)];
  const paths = [
    ...differences.flatMap(({path, before, after}) =>
      edited.has(path) || !exists(after) ? {path, isInCommit: exists(before)} : [],
    ),
    ...untracked.flatMap(path => (edited.has(path) && !path.endsWith('/') ? {path, isInCommit: false} : [])),
  ].filter(({path}) => !work.has(path) && !isAgentSetting(path));
  const found = paths.length > 0 ? await changesSince(start, paths, workspace, merging) : [];
  const adopted = found.filter(change => isPlain(change) && differs(change));
  if (adopted.length > 0) await workspace.addStep({author: 'adopted', changes: adopted, notes: {}});
}
