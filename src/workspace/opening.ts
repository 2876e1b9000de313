// Gives a call its workspace: the folder itself, a new copy, its conversation's copy, or that one made again.
import {existsSync} from 'node:fs';
import {basename, join} from 'node:path';
import type {Landed} from '../outcome/outcome.js';
import {uniqueName} from './contents.js';
import {beginCopy, type Extras, editedSince, finishCopy, ignoredIn} from './copy.js';
import {missingFolders} from './dependencies.js';
import {shown} from './git.js';
import {scopeOf} from './git-folder.js';
import {commitOnBranch, landingOf} from './landing/land.js';
import {named} from './messages.js';
import {isPlain, isWhole, leftByChecks, type Step, wholePatch} from './patch.js';
import type {Place, Records} from './records.js';
import {repositoryAt} from './repository.js';
import {type Context, Workspace} from './workspace.js';

export type CopyRequest = Extras & {
  base?: string;
  /** The ids of its conversation, oldest first. */
  earlier: string[];
  /** The branch that the call is to land on. */
  onto?: string;
  /** The call brings no work of its own, so what is to land is the earlier calls', even if that has been applied. */
  landsEarlierWork?: boolean;
  /** The call gets a copy of its own, with the earlier work. */
  isFork?: boolean;
};

/** The roots of the repository and of its copy. One that `isNew` holds no agent's work until `putBack`. */
export type Copy = {
  root: string;
  copy: string;
  /** A commit. */
  base?: string;
  isNew: boolean;
  /** The earlier calls whose work it holds. */
  carries: string[];
  /** The user's ignored folders that it lacks. */
  lacks: string[];
  warnings: string[];
};

/** Its root is known only after the first snapshot. */
export function openFolder(id: string, cwd: string, context: Context): Promise<Workspace> {
  return create(context, id, {root: cwd, copy: null, commonDir: null, madeAt: 0, branch: null}, {});
}

/** Makes none if the earlier work is to land, and has landed. */
export async function openCopy(id: string, request: CopyRequest, context: Context): Promise<Copy | Landed> {
  const {git, records, storage} = context;
  const {onto, landsEarlierWork = false, isFork} = request;
  const {root, commonDir, head} = await repositoryAt(git, request.cwd);
  const members = await Promise.all(request.earlier.map(each => records.of(each)));
  const last = members.findLast(each => each?.copy && each.root === root);
  const holder = last && (await Workspace.of(last.callId, context));
  const landed = holder && (await landingOf(holder));
  if (landed && onto && landsEarlierWork) {
    const commit = await commitOnBranch(holder.record.callId, landed.commit, onto, git.in(root));
    if (commit) return {branch: onto, commit};
  }
  const checkedOut = head.branch?.replace('refs/heads/', '') ?? '';
  // The folder lacks work that has landed on another branch than its own.
  const landedAside = landed && landed.branch !== checkedOut ? landed : undefined;
  const branch = onto ?? landedAside?.branch ?? checkedOut;
  const start = request.base ?? (onto === undefined ? landedAside?.commit : `refs/heads/${onto}`);
  const base = start === undefined ? null : await commitNamed(start, root, context);
  // It has the repository's own name, which tools may go by.
  const copy = (!isFork && last?.copy) || join(storage.area('worktrees'), uniqueName(), basename(root) || 'root');
  const place = {root, copy, commonDir, madeAt: 0, branch: last?.branch ?? branch};
  const workspace = holder
    ? await takeOver(id, holder, {copy, base, landsEarlierWork, ownPlace: isFork ? place : undefined})
    : await create(context, id, place, {base, stage: 'copy'});
  if (holder?.record.isApplied || (holder && onto)) await records.setBranch(workspace.record.workspace, branch);
  const isNew = workspace.record.stage === 'copy';
  const warnings = isNew ? await makeCopy(workspace, copy, request) : [];
  const edited = workspace.steps[0]?.notes.editedBetween ?? [];
  if (edited.length > 0 && onto === undefined)
    warnings.push(
      `${named(edited)} changed in the worktree between two calls, and apply takes only what the calls did.`,
    );
  if (last?.isExpired && !last.isApplied)
    warnings.push(`The patch of the call ${last.callId} has expired, so the worktree lacks its changes.`);
  const {firstSeq} = (isFork && !holder?.record.isApplied && last) || workspace.record;
  const carries = members.flatMap(each =>
    each && each.workspace === last?.workspace && each.seq >= firstSeq ? each.callId : [],
  );
  const ignored = await ignoredIn(git.in(root), scopeOf(root, request.cwd, storage.realStateDir));
  const lacks = missingFolders(ignored, copy).map(shown);
  return {root, copy, base: workspace.record.base ?? undefined, isNew, carries, lacks, warnings};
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

export async function commitNamed(ref: string, root: string, {git}: Context): Promise<string> {
  const {code, stdout} = await git.in(root).attempt(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  if (code !== 0) throw new Error(`--base (\`base\`) ${JSON.stringify(ref)} names no commit`);
  return stdout.toString().trim();
}

/** The new call carries what is not applied yet, so that it can do without the earlier calls' records. */
async function takeOver(
  id: string,
  holder: Workspace,
  {
    copy,
    base: freshBase,
    landsEarlierWork,
    ownPlace,
  }: {copy: string; base: string | null; landsEarlierWork: boolean; ownPlace?: Place},
): Promise<Workspace> {
  const {context} = holder;
  const {callId, workspace, firstSeq, hasModes, isExpired, closedAt, stage} = holder.record;
  const isApplied = holder.record.isApplied && !landsEarlierWork;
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
  // Applied changes are in the folder, and not at the old base. Work that is to land must not meet itself there.
  const oldBase = holder.record.base ?? (landsEarlierWork && !isThere ? (heads?.before.commit ?? null) : null);
  const fields = {
    hasModes,
    base: isApplied && !isThere ? freshBase : oldBase,
    stage: isThere ? null : ('copy' as const),
  };
  return create(context, id, ownPlace ?? workspace, {...fields, ...(!isApplied && !ownPlace && {firstSeq})}, earlier);
}

/** With all of what the user has committed since the earlier work began or, if that conflicts with it, none. */
async function makeCopy(workspace: Workspace, copy: string, request: CopyRequest): Promise<string[]> {
  const {storage} = workspace.context;
  const {root} = workspace.record;
  const git = workspace.context.git.asUser().in(root);
  const make = async (base: string | null): Promise<string[]> => {
    const plan = {...request, root, copy, base, scope: scopeOf(root, request.cwd, storage.realStateDir)};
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
  const isMerged = steps.length === 0 || (await workspace.putWorkIntoCopy('stop')).length === 0;
  const stuck = isMerged ? [] : await workspace.putWorkIntoCopy('overwrite');
  if (stuck.length > 0) throw new Error(`something is in the way of ${named(stuck)}, which the conversation changed`);
  await context.records.setPlace(record.workspace, {root: record.root, madeAt: context.clock.date()});
  await workspace.update({stage: null});
}
