// Gives a call its workspace: the folder itself, a new copy, its conversation's copy, or that one made again.
import {existsSync} from 'node:fs';
import {basename, join} from 'node:path';
import {uniqueName} from './contents.js';
import {beginCopy, editedSince, finishCopy} from './copy.js';
import {scopeOf} from './git-folder.js';
import {named} from './messages.js';
import {isPlain, isWhole, leftByChecks, type Step, wholePatch} from './patch.js';
import type {Records} from './records.js';
import {repositoryAt} from './repository.js';
import {type Context, Workspace} from './workspace.js';

/** `settings` are the paths that the call's agents load from a project. `earlier` has the ids of its conversation, oldest first. */
export type CopyRequest = {cwd: string; base?: string; settings: string[]; earlier: string[]};

/** The roots of the repository and of its copy. `base` is a commit. One that `isNew` holds no agent's work until `putBack`. */
export type Copy = {root: string; copy: string; base?: string; isNew: boolean; warnings: string[]};

/** Its root is known only after the first snapshot. */
export function openFolder(id: string, cwd: string, context: Context): Promise<Workspace> {
  return create(context, id, {root: cwd, copy: null, commonDir: null, madeAt: 0}, {});
}

export async function openCopy(id: string, request: CopyRequest, context: Context): Promise<Copy> {
  const {git, records, storage} = context;
  const {root, commonDir} = await repositoryAt(git, request.cwd);
  const members = await Promise.all(request.earlier.map(each => records.of(each)));
  const last = members.findLast(each => each?.copy && each.root === root);
  const holder = last && (await Workspace.of(last.callId, context));
  const base = request.base === undefined ? null : await commitNamed(request.base, root, context);
  // It has the repository's own name, which tools may go by.
  const copy = last?.copy ?? join(storage.area('worktrees'), uniqueName(), basename(root) || 'root');
  const workspace = holder
    ? await takeOver(id, holder, copy)
    : await create(context, id, {root, copy, commonDir, madeAt: 0}, {base, stage: 'copy'});
  const isNew = workspace.record.stage === 'copy';
  const warnings = isNew ? await makeCopy(workspace, copy, request) : [];
  const edited = workspace.steps[0]?.notes.editedBetween ?? [];
  if (edited.length > 0)
    warnings.push(
      `${named(edited)} changed in the worktree between two calls, and apply takes only what the calls did.`,
    );
  if (last?.isExpired && !last.isApplied)
    warnings.push(`The patch of the call ${last.callId} has expired, so the worktree lacks its changes.`);
  return {root, copy, base: workspace.record.base ?? undefined, isNew, warnings};
}

async function create(context: Context, ...[id, ...more]: Parameters<Records['add']>): Promise<Workspace> {
  await clear(id, context);
  await context.records.add(id, ...more);
  return (await Workspace.of(id, context)) as Workspace;
}

/** An id is free again once its call is gone from the journal. */
async function clear(id: string, context: Context): Promise<void> {
  const left = await Workspace.of(id, context);
  const copy = await left?.ownCopy();
  if (copy) throw new Error(`an earlier call with this id has left the worktree ${copy}. Use another id`);
  await left?.remove();
}

async function commitNamed(ref: string, root: string, {git}: Context): Promise<string> {
  const {code, stdout} = await git.in(root).attempt(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  if (code !== 0) throw new Error(`--base (\`base\`) ${JSON.stringify(ref)} names no commit`);
  return stdout.toString().trim();
}

/** The new call carries what is not applied yet, so that it can do without the earlier calls' records. */
async function takeOver(id: string, holder: Workspace, copy: string): Promise<Workspace> {
  const {context} = holder;
  const {callId, workspace, firstSeq, base, hasModes, isApplied, isExpired, closedAt, stage} = holder.record;
  const isThere = existsSync(copy) && stage !== 'copy';
  const {changes, notes, heads} = wholePatch(holder.steps);
  const {beyondPatch = [], uncovered = [], unrecordedCalls = [], unlistedIgnored} = notes;
  const editedBetween = isThere && closedAt !== null ? await editedSince(copy, closedAt, context.git) : [];
  const lacking = changes.filter(change => !change.isIgnored && !isWhole(change)).map(({path}) => path);
  const ofCopy = {
    editedBetween,
    leftByChecks: leftByChecks(holder.steps),
    unlistedIgnored,
    beyondPatch: [...beyondPatch, ...editedBetween, ...(isApplied ? [...uncovered, ...lacking] : [])],
    unrecordedCalls: [...unrecordedCalls, ...(holder.hasPatch || isExpired ? [] : [callId])],
  };
  const isDue = (change: Step['changes'][number]): boolean =>
    isThere ? !isApplied || !!change.isIgnored : !isApplied && isPlain(change);
  const earlier: Step = {
    author: 'earlier',
    changes: changes.filter(isDue),
    notes: {...(!isApplied && notes), ...(isThere && ofCopy)},
    heads: isApplied ? undefined : heads,
  };
  await clear(id, context);
  context.storage.area('changes');
  context.contentsOf(id).secure(earlier.changes, holder.contents);
  // Applied changes are in the folder, and not at the base.
  const fields = {hasModes, base: isApplied && !isThere ? null : base, stage: isThere ? null : ('copy' as const)};
  return create(context, id, workspace, {...fields, ...(!isApplied && {firstSeq})}, earlier);
}

/** With all of what the user has committed since the earlier work began or, if that conflicts with it, none. */
async function makeCopy(workspace: Workspace, copy: string, {cwd, settings}: CopyRequest): Promise<string[]> {
  const {storage} = workspace.context;
  const {root} = workspace.record;
  const git = workspace.context.git.asUser().in(root);
  const make = async (base: string | null): Promise<string[]> => {
    const plan = {root, copy, cwd, base, settings, scope: scopeOf(root, cwd, storage.realStateDir)};
    // Git may still list one that was deleted by hand. It comes back at its old path, which the agent remembers.
    workspace.removeCopy();
    const inner = [...(await workspace.locked(() => beginCopy(plan, git))), ...(await finishCopy(plan, git))];
    const lack = `The worktree lacks the files of ${named(inner)}, each a repository of its own. If the task needs them, pass a --prepare such as "git submodule update --init".`;
    return inner.length > 0 ? [lack] : [];
  };
  let warnings = await make(workspace.record.base);
  const conflicts = workspace.steps.length > 0 ? await workspace.conflictsInCopy() : [];
  if (conflicts.length > 0) {
    const start = workspace.steps[0]?.heads?.before.commit ?? null;
    warnings = [
      ...(await make(start)),
      `Your later changes to ${named(conflicts)} conflict with the conversation's, so the worktree starts at the commit that it had before, with none of your later or uncommitted work.`,
    ];
  }
  if (workspace.steps.length === 0) await putBack(workspace);
  return warnings;
}

/** Completes a new copy with its conversation's earlier work. That is a step apart, so that `prepare` can run before it. */
export async function putBack(workspace: Workspace): Promise<void> {
  const {record, context, steps} = workspace;
  if (record.stage !== 'copy') return;
  const isMerged = steps.length === 0 || (await workspace.rebase('stop')).length === 0;
  const stuck = isMerged ? [] : await workspace.rebase('overwrite');
  if (stuck.length > 0) throw new Error(`something is in the way of ${named(stuck)}, which the conversation changed`);
  await context.records.setPlace(record.workspace, {root: record.root, madeAt: context.clock.date()});
  await workspace.update({stage: null});
}
