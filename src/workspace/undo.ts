import {invalid} from '../base/errors.js';
import type {Restoration} from '../outcome/outcome.js';
import {isDoubtfulDeletion, ofOthers} from './authorship.js';
import {shown} from './git.js';
import {about, concurrencyOf, doubtsOf, gapsOf, lossesOf, moveOf} from './messages.js';
import {
  byPath,
  type Change,
  hasMoved,
  isPlain,
  isWhole,
  ownPatch,
  type Patch,
  reversed,
  seenChanges,
  wholePatch,
} from './patch.js';
import {removeIfEmpty} from './restore.js';
import {type Changed, Workspace} from './workspace.js';

export type Undoing = {force?: boolean; dryRun?: boolean};

/** Takes the changes out of the user's folder. Call it in `locked`. */
export async function undo(workspace: Workspace, {force = false, dryRun = false}: Undoing): Promise<Restoration> {
  const {steps, record} = workspace;
  const patch = wholePatch(steps);
  if (record.isLanded)
    throw invalid(
      `The call has landed on ${record.landingBranch}. Take that back with "git revert ${record.landingCommit}".`,
    );
  // The same change may be in the folder as another call's.
  if (record.copy && !force && !steps.some(({author}) => author === 'apply' || author === 'undo'))
    return unchanged(
      `The call worked in a worktree, and was not applied to the folder. "subagent-bridge discard ${record.callId}" removes that.`,
    );
  if (!force) refuseIf(patch.changes.length > 0 ? doubtsOf(patch) : gapsOf(patch), 'undo');
  const left = byPath(force ? [] : await changesOfOthers(workspace));
  const seen = byPath(seenChanges(steps).filter(isWhole));
  const wanted = patch.changes
    .filter(change => (record.copy ? isPlain(change) : isWhole(change)) && !left.has(change.path))
    // What a check has made of the agent's work goes with that.
    .map(change => ({
      ...reversed(change),
      otherwise: reversed({...change, after: (seen.get(change.path) ?? change).after}),
    }));
  const undone = await workspace.change('undo', wanted, dryRun);
  if (undone.conflicts.length > 0) return restorationOf(undone, patch);
  if (!dryRun) {
    removeIfEmpty(patch.notes.madeFolders ?? [], record.root);
    await workspace.update({isApplied: 0});
    await workspace.startExpiry();
  }
  if (record.copy) return restorationOf(undone, patch);
  const doubtful = byPath(patch.changes.filter(isDoubtfulDeletion));
  return restorationOf(undone, patch, [
    ...about(
      [...left.keys()],
      names =>
        `Left as it is: ${names}. That changed while no tool of the agent ran, or may be another call's work. Pass --force (\`force\`) to undo it too.`,
    ),
    ...about(
      force ? [] : undone.paths.filter(path => doubtful.has(path)),
      names => `Brought back: ${names}. If it was you who deleted that, delete it again.`,
    ),
    ...lossesOf(patch),
    ...(hasMoved(patch) ? [`${moveOf(patch)} Only files were changed, so no commit is dropped.`] : []),
    ...about(
      await stagedOf(wanted, patch, workspace),
      names =>
        `The agent staged ${names}, so your next commit would still have its work. Unstage that with "git restore --staged" and those paths.`,
    ),
  ]);
}

/** In the user's own folder, those that the user or another call may have made. */
export async function changesOfOthers({steps, context}: Workspace): Promise<Change[]> {
  const {changes, notes} = ownPatch(steps);
  const others = await Promise.all((notes.concurrentCalls ?? []).map(id => Workspace.of(id, context)));
  return ofOthers(
    changes,
    others.map(other => (other?.hasPatch ? ownPatch(other.steps).changes : undefined)),
  );
}

/** Those that are staged now, and were not so before the call. */
async function stagedOf(changes: Change[], {notes, heads}: Patch, {record, context}: Workspace): Promise<string[]> {
  const git = context.git.in(record.root);
  const listing = heads?.after.commit
    ? ['diff-index', '--cached', '-z', '--no-renames', 'HEAD']
    : ['ls-files', '-z', '--stage'];
  const rows = (await git.attempt(listing)).stdout
    .toString('latin1')
    .matchAll(/([\da-f]{40,}) (?:[A-Z]\0|\d\t)([^\0]+)\0/g);
  const [paths, before] = [byPath(changes), new Set(notes.staged)];
  return notes.staged
    ? [...rows].flatMap(([, oid, path = '']) => (paths.has(path) && !before.has(`${oid} ${path}`) ? path : []))
    : [];
}

export function unchanged(warning: string): Restoration {
  return {ok: true, files: [], conflicts: [], warnings: [warning]};
}

export function refuseIf(doubts: string[], action: 'undo' | 'apply'): void {
  if (doubts.length > 0)
    throw invalid(
      `Nothing was changed. ${doubts.join(' ')} Read the diff, and pass --force (\`force\`) to ${action} what it has.`,
    );
}

export function restorationOf({paths, conflicts, skipped}: Changed, patch: Patch, more: string[] = []): Restoration {
  const warnings = [
    ...gapsOf(patch),
    ...(paths.length > 0 ? concurrencyOf(patch) : []),
    ...about(skipped, names => `Left as it is: the ignored ${names}, which has changed again since.`),
    ...more,
  ];
  return {ok: conflicts.length === 0, files: paths.map(shown), conflicts: conflicts.map(shown), warnings};
}
