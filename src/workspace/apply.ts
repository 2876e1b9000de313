// Brings a call's changes to the user, and removes the copy that they came from.

import {invalid, messageOf} from '../settlement/errors.js';
import type {Restoration} from '../settlement/outcome.js';
import {commitTo} from './branch.js';
import {editedSince} from './copy.js';
import {shown} from './git.js';
import {about, gapsOf, named} from './messages.js';
import {byPath, differs, isPlain, isWhole, leftByChecks, type Patch, reversed, wholePatch} from './patch.js';
import {offLimitsToModels} from './protected-paths.js';
import {repositoryAt} from './repository.js';
import {removeIfEmpty} from './restore.js';
import {Tree} from './tree.js';
import {refuseIf, restorationOf, type Undoing, unchanged} from './undo.js';
import type {Changed, Workspace} from './workspace.js';

export type Applying = Undoing & {
  branch?: {name: string; subject: string; mark: string};
  /** For a model: the real folders that it may write in. */
  within?: readonly string[];
  /** Sentences that say why the work should not be taken unless by force. */
  objections?: string[];
};

const NOT_COMMITTED =
  "A branch gets the call's changes alone. If they build on uncommitted work of yours, commit that first.";

/** Call it in `locked`. */
export async function apply(workspace: Workspace, how: Applying): Promise<Restoration> {
  const {steps, record, context} = workspace;
  const {branch, within, dryRun = false, objections = []} = how;
  const patch = wholePatch(steps);
  if (within && steps.at(-1)?.author === 'undo')
    return unchanged('The user has undone these changes, so they stay out.');
  if (!how.force) refuseIf([...objections, ...gapsOf(patch)], 'apply');
  const changes = patch.changes.filter(record.copy || branch ? isPlain : isWhole);
  const refused = within
    ? await offLimitsToModels(
        changes.map(({path}) => shown(path)),
        record.root,
        within,
        context.git,
      )
    : [];
  if (refused.length > 0)
    throw invalid(
      `Nothing was changed, since ${named(refused.map(path => Buffer.from(path).toString('latin1')))} is outside the allowed folders or holds an agent's settings. The user can run "subagent-bridge apply ${record.callId}".`,
    );

  // After an undo, it gives back all that this took out, which may be more than the patch.
  const undone = byPath(
    steps.flatMap(step => (step.author === 'undo' ? step.changes.filter(differs).map(reversed) : [])),
  );
  const tree = new Tree(record.root);
  // Such as a file that the preparation or a check made in the copy, and the agent then changed.
  const missing = byPath(
    record.copy && !branch ? changes.filter(({path, before, after}) => before && after && !tree.look(path)) : [],
  );
  const wanted = changes.map(change => ({
    ...(undone.get(change.path) ?? change),
    otherwise: change,
    overwrites: how.force && missing.has(change.path),
  }));
  const applied = branch
    ? await commit(workspace, changes, branch, dryRun)
    : await workspace.change('apply', wanted, dryRun);
  if (applied.conflicts.length > 0 || dryRun)
    return restorationOf(applied, patch, [
      ...(branch && applied.conflicts.length > 0 ? [NOT_COMMITTED] : []),
      ...about(
        applied.conflicts.filter(path => missing.has(path)),
        names => `Your folder has no ${names}. Pass --force (\`force\`) to add that as the call left it.`,
      ),
    ]);
  if (!branch) {
    removeIfEmpty(patch.notes.removedFolders ?? [], record.root);
    await workspace.update({isApplied: 1});
  }
  await workspace.startExpiry();
  return restorationOf(applied, patch, await retire(workspace, patch));
}

async function commit(
  workspace: Workspace,
  changes: Patch['changes'],
  branch: NonNullable<Applying['branch']>,
  isDryRun: boolean,
): Promise<Changed> {
  const {root, base} = workspace.record;
  const git = workspace.context.git.asUser().in(root);
  const parent = base ?? (await repositoryAt(git, root)).head.commit;
  return {
    ...(await commitTo({...branch, branch: branch.name, parent}, changes, git, workspace.contents, isDryRun)),
    skipped: [],
  };
}

/** A copy goes once its changes are applied, unless it holds more than they do. */
async function retire(workspace: Workspace, patch: Patch): Promise<string[]> {
  const copy = await workspace.ownCopy();
  if (!copy) return [];
  const more = await surplusOf(workspace, copy, patch).catch(messageOf);
  if (more)
    return [
      `The worktree ${copy} stays, since ${more}. Remove it with "subagent-bridge discard ${workspace.record.callId}".`,
    ];
  const {before, after} = patch.heads ?? {};
  const commits = `The agent's own commits were not applied, only their changes. "git log ${after?.commit?.slice(0, 10)}" shows them.`;
  return [...(await removeKeeping(workspace, copy, [])), ...(before?.commit === after?.commit ? [] : [commits])];
}

async function surplusOf({record, context}: Workspace, copy: string, patch: Patch): Promise<string | undefined> {
  const user = await context.records.userOf(copy);
  if (user) return `the call ${user} is working in it`;
  if (gapsOf(patch).length > 0) return 'the patch lacks a part of it';
  if (patch.notes.beyondPatch?.length) return `the patch cannot stand for ${named(patch.notes.beyondPatch)}`;
  if ((await repositoryAt(context.git, copy)).head.commit !== patch.heads?.after.commit)
    return 'it has a commit from after the call';
  return about(
    await editedSince(copy, record.closedAt ?? 0, context.git),
    names => `${names} changed in it after the call`,
  )[0];
}

/** Removes the copy, whatever it holds. What the patch lacks is kept. */
export async function discard(workspace: Workspace): Promise<{removed?: string; warnings: string[]}> {
  const {record, context, steps} = workspace;
  const copy = await workspace.ownCopy();
  const user = copy && (await context.records.userOf(copy));
  if (user) throw invalid(`The call ${user} is working in that worktree. Wait for it, or cancel it.`);
  // Git may still list one that was deleted by hand.
  if (!copy) return {warnings: workspace.removeCopy()};
  const {changes, notes, heads} = wholePatch(steps);
  const isRecorded = workspace.hasPatch && !notes.unrecordedCalls?.length;
  const edited = await editedSince(copy, isRecorded ? (record.closedAt ?? 0) : record.madeAt, context.git);
  const unkept = changes.filter(change => !isWhole(change)).map(({path}) => path);
  const more = [...unkept, ...(notes.uncovered ?? []), ...(notes.beyondPatch ?? []), ...edited];
  const commit = (await repositoryAt(context.git, copy).catch(() => undefined))?.head.commit;
  const later =
    commit && heads && commit !== heads.after.commit
      ? [`It had commits from after the call. "git branch NAME ${commit}" keeps them.`]
      : [];
  return {removed: copy, warnings: [...(await removeKeeping(workspace, copy, more)), ...later]};
}

async function removeKeeping(workspace: Workspace, copy: string, more: string[]): Promise<string[]> {
  const {git, storage} = workspace.context;
  const {changes, notes} = wholePatch(workspace.steps);
  const ignored = changes.filter(({isIgnored}) => isIgnored).map(({path}) => path);
  const unlisted = notes.unlistedIgnored?.length
    ? await git
        .in(copy)
        .records(
          ['check-ignore', '-z', '--stdin'],
          (await editedSince(copy, 0, git)).map(path => `./${path}\0`).join(''),
          1,
        )
    : [];
  const kept = workspace.removeCopy([
    ...ignored,
    ...unlisted.map(path => path.slice(2)),
    ...leftByChecks(workspace.steps),
    ...more,
  ]);
  return about(
    kept,
    names =>
      `${names} is not in the patch, and has been kept in ${storage.keptFolderOf(workspace.record.seq)}. Delete that folder when you are done with it.`,
  );
}
