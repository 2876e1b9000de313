// Removes a copy, and keeps what it holds beyond its patch.

import {mkdirSync, rmSync} from 'node:fs';
import {invalid, messageOf} from '../base/errors.js';
import {copyFiles, editedSince} from './copy.js';
import {about, gapsOf, named} from './messages.js';
import {byPath, isPlain, isWhole, leftByChecks, type Patch, wholePatch} from './patch.js';
import {repositoryAt} from './repository.js';
import {Tree} from './tree.js';
import type {Workspace} from './workspace.js';

/** A copy goes once its changes are applied, unless it holds more than they do. */
export async function retire(workspace: Workspace, patch: Patch): Promise<string[]> {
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
  if (record.stage === 'copy') await workspace.update({stage: null});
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

export async function removeKeeping(workspace: Workspace, copy: string, more: string[]): Promise<string[]> {
  const {git} = workspace.context;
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
  const before = keptFilesOf(workspace);
  const kept = workspace.removeCopy([
    ...ignored,
    ...unlisted.map(path => path.slice(2)),
    ...leftByChecks(workspace.steps),
    ...more,
  ]);
  return keptWarning([...new Set([...before, ...kept])], workspace);
}

/** For a copy that is about to be reset. It changes nothing there. */
export async function keepWhatPatchLacks({steps, record, context}: Workspace): Promise<void> {
  const {changes, notes} = wholePatch(steps);
  const work = byPath(changes.filter(isPlain));
  const ignored = changes.filter(({isIgnored}) => isIgnored).map(({path}) => path);
  const [copy, kept] = [new Tree(record.copy ?? ''), new Tree(context.storage.keptFolderOf(record.seq))];
  const paths = [...ignored, ...leftByChecks(steps), ...(notes.beyondPatch ?? [])].filter(
    path => !work.has(path) && copy.kindOf(copy.look(path)),
  );
  if (paths.length === 0) return;
  context.storage.area('kept');
  mkdirSync(kept.root, {recursive: true});
  for (const path of paths.filter(each => kept.look(each))) rmSync(kept.fileOf(path), {recursive: true, force: true});
  await copyFiles(paths, copy.root, kept.root, context.git.signal);
}

export function keptFilesOf({record, context}: Workspace): string[] {
  return [...new Tree(context.storage.keptFolderOf(record.seq)).walk('')];
}

export function keptWarning(paths: string[], {record, context}: Workspace): string[] {
  return about(
    paths,
    names =>
      `${names} is not in the patch, and has been kept in ${context.storage.keptFolderOf(record.seq)}. Delete that folder when you are done with it.`,
  );
}
