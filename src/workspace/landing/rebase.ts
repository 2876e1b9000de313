// Moves a copy onto a branch's tip. The patch in the journal is the work at every moment, so a kill at any point loses nothing.
import {join} from 'node:path';
import type {Conflict, Rebased} from '../../outcome/facts.js';
import {isAgentSetting} from '../../request/agent-settings.js';
import {addExtras, type Extras} from '../copy.js';
import {type Difference, exists, type Git, shown} from '../git.js';
import {scopeOf} from '../git-folder.js';
import {about, gapsOf, named} from '../messages.js';
import {byPath, type Change, hasMoved, isPlain, type Patch, wholePatch} from '../patch.js';
import {offLimitsToModels} from '../protected-paths.js';
import {keepWhatPatchLacks} from '../removal.js';
import {repositoryAt} from '../repository.js';
import {adoptRewrites, catchUp, changeIdOf, idOf, withMarkers} from '../work.js';
import type {Workspace} from '../workspace.js';
import {adoptEdits, changesSince} from './copy-changes.js';
import {tipOf} from './land.js';
import {type Merged, type Merging, mergeOnto, type Tip} from './merge-trees.js';
import {type Refusal, refusal} from './refusal.js';

export type RebaseRequest = Extras & {
  branch: string;
  /** A check follows, which nothing but the tree itself may help to pass. */
  hasCheck: boolean;
  /** The tip whose conflicts the agent has been told of. */
  toldOfConflictAt?: string;
  /** A model has asked for the landing, so it may change no more than that model's `apply` could. */
  isOfModel: boolean;
};

/** Unless it `hasMoved`, the copy and its first snapshot are as they were. */
export type RebaseResult =
  ((({type: 'rebased'} & Rebased) | ({type: 'conflict'} & Conflict)) & {hasMoved: boolean}) | Refusal;

export async function rebase(workspace: Workspace, request: RebaseRequest): Promise<RebaseResult> {
  const {root, commonDir} = workspace.record;
  const {branch} = request;
  const {contents} = workspace;
  const git = workspace.context.git.asUser().in(root);
  await catchUp(workspace);
  const merging = {git, contents, commonDir: commonDir ?? ''};
  await adoptRewrites(workspace);
  await adoptEdits(workspace, merging);
  const patch = wholePatch(workspace.steps);
  const changes = patch.changes.filter(isPlain);
  const obstacle = await obstacleTo(patch, workspace, request);
  if (obstacle) return obstacle;

  const tip = await tipOf(branch, git);
  const base = patch.heads?.before.commit ?? tip.commit;
  let merged = await mergeOnto(tip, base, changes, merging);
  // In a copy that began at a commit, the work builds on what `prepare` has made, such as a lockfile, and that lands with it.
  if (workspace.record.base !== null && merged.uncommitted.length > 0 && !merged.uncommitted.some(isAgentSetting))
    merged = await mergeOnto(
      tip,
      base,
      changes,
      merging,
      changes.filter(({path}) => !merged.uncommitted.includes(path)),
    );
  if (merged.uncommitted.length > 0) {
    const names = named(merged.uncommitted);
    return refusal('dirty', `The work builds on your uncommitted changes to ${names}. Commit those first.`);
  }
  if (merged.tree === tip.tree && merged.conflicts.length === 0)
    return refusal('empty', `There is no change to land: ${branch} has all of the work already.`);

  const now = await moveCopy(workspace, {tip, merged, merging}, request);
  const {conflicts} = merged;
  const marked = withMarkers(
    now.filter(({path}) => conflicts.includes(path)),
    contents,
  );
  const unmarked = conflicts.filter(path => !marked.includes(path));
  const notes =
    conflicts.length > 0 ? {conflicts, unmarkedConflicts: unmarked} : {sameChange: [idOf(now), changeIdOf(patch)]};
  const heads = {before: {commit: tip.commit}, after: {commit: tip.commit}};
  await workspace.addStep({author: 'rebase', changes: now, notes, heads}, {stage: null, base: tip.commit});
  return conflicts.length > 0
    ? {
        type: 'conflict',
        branch,
        tip: tip.commit,
        marked: marked.map(shown),
        unmarked: unmarked.map(shown),
        hasMoved: true,
      }
    : {type: 'rebased', branch, tip: tip.commit, tree: merged.tree, patch: idOf(now), hasMoved: true};
}

async function obstacleTo(
  patch: Patch,
  {record, context, contents}: Workspace,
  {branch, cwd, toldOfConflictAt, isOfModel}: RebaseRequest,
): Promise<RebaseResult | undefined> {
  const {notes, heads} = patch;
  const changes = patch.changes.filter(isPlain);
  const inner = notes.beyondPatch?.filter(path => path.endsWith('/'));
  const gaps = [
    ...gapsOf(patch),
    ...about(inner, names => `A commit cannot hold the changes in the repository ${names}.`),
  ];
  if (gaps.length > 0) return refusal('incomplete', `${gaps.join(' ')} Take the work from ${record.copy} by hand.`);

  const tip = heads?.before.commit ?? '';
  const withAny = withMarkers(changes, contents);
  // Also those of a merge or a rebase that the agent has begun by itself. Any others are text, as in a manual.
  const hasMerged =
    withAny.length > 0 &&
    (hasMoved(patch) || (await context.git.in(record.copy ?? '').text(['ls-files', '--unmerged'])) !== '');
  const marked = withAny.filter(path => hasMerged || notes.conflicts?.includes(path)).map(shown);
  const unmarked = toldOfConflictAt === tip ? [] : (notes.unmarkedConflicts ?? []).map(shown);
  if (marked.length + unmarked.length > 0) return {type: 'conflict', branch, tip, marked, unmarked, hasMoved: false};
  if (changes.length === 0)
    return refusal('empty', 'There is no change to land, in the files that git does not ignore.');

  const paths = changes.map(({path}) => shown(path));
  const barred = isOfModel ? await offLimitsToModels(paths, record.root, [cwd], context.git) : [];
  if (barred.length === 0) return undefined;
  const message = `${barred.join(', ')} is outside the call's folder or holds an agent's settings. The user can run "subagent-bridge land ${record.callId}".`;
  return refusal('forbidden', message);
}

/** Leaves the tip as the copy's HEAD, and the tree in its index and its files. Gives the changes from the one to the other. */
async function moveCopy(
  workspace: Workspace,
  {tip, merged, merging}: {tip: Tip; merged: Merged; merging: Merging},
  request: RebaseRequest,
): Promise<Change[]> {
  const {storage, records} = workspace.context;
  const {root, commonDir} = workspace.record;
  const copy = workspace.record.copy ?? '';
  const git = merging.git.in(copy);
  // Without its `.git`, git would work on whichever repository lies around the copy.
  const found = await repositoryAt(git, copy);
  if (found.root !== copy || found.commonDir !== commonDir)
    throw new Error(`${copy} is no worktree of ${root} any more`);
  await keepWhatPatchLacks(workspace);
  // From here until the next step is stored, the copy counts as broken, and would be made again from the patch.
  await workspace.update({stage: 'copy', snapshot: null});
  storage.throwAway(workspace.contents.work);
  await git.text(['update-ref', '--no-deref', 'HEAD', tip.commit]);
  await git.text(['read-tree', '--reset', '-u', '--no-sparse-checkout', '--no-recurse-submodules', merged.tree]);
  // An agent that is to resolve conflicts still needs what was installed.
  const startsAnew = request.hasCheck && merged.conflicts.length === 0;
  if (startsAnew) {
    await records.forgetPreparations(join(copy, request.cwd.slice(root.length)));
    await removeUntracked(copy, git, workspace);
  } else {
    await git.text(['clean', '-ffdq']);
  }
  const differences = await git.differences(['diff-tree', tip.commit, merged.tree]);
  const scope = scopeOf(root, request.cwd, storage.realStateDir);
  const changed = differences.map(({path}) => path);
  const [changes] = await Promise.all([
    changesOf(differences, tip, workspace, merging),
    addExtras({...request, root, copy, scope}, merging.git, changed),
  ]);
  return changes;
}

/** Ignored files too. A large folder is only moved aside, and deleted while the landing goes on. */
async function removeUntracked(copy: string, git: Git, {context: {storage}}: Workspace): Promise<void> {
  const others = await git.records(['ls-files', '-z', '--others', '--directory']);
  for (const path of others.filter(each => each.endsWith('/'))) storage.throwAway(join(copy, shown(path)), 'worktrees');
  if (others.length > 0) await git.text(['clean', '-ffdxq']);
}

async function changesOf(
  differences: Difference[],
  tip: Tip,
  workspace: Workspace,
  merging: Merging,
): Promise<Change[]> {
  const paths = differences.map(({path, before}) => ({path, isInCommit: exists(before)}));
  const changes = await changesSince(tip.commit, paths, workspace, merging);
  const wanted = byPath(differences);
  const unread = changes.find(
    change => !isPlain(change) || (!change.after && exists((wanted.get(change.path) as Difference).after)),
  );
  if (unread) throw new Error(`${shown(unread.path)} could not be read back`);
  return changes;
}
