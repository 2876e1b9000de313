// Brings a call's changes to the user.

import {invalid} from '../base/errors.js';
import type {Restoration} from '../outcome/outcome.js';
import {commitTo} from './branch.js';
import {shown} from './git.js';
import {about, gapsOf, named} from './messages.js';
import {byPath, differs, isPlain, isWhole, type Patch, reversed, wholePatch} from './patch.js';
import {offLimitsToModels} from './protected-paths.js';
import {retire} from './removal.js';
import {repositoryAt} from './repository.js';
import {removeIfEmpty} from './restore.js';
import {Tree} from './tree.js';
import {refuseIf, restorationOf, type Undoing, unchanged} from './undo.js';
import {withMarkers} from './work.js';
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
  if (record.isLanded && !branch) return unchanged(`The work has landed on ${record.landingBranch}.`);
  const inConflict = patch.changes.filter(change => isPlain(change) && patch.notes.conflicts?.includes(change.path));
  const unresolved = about(
    withMarkers(inConflict, workspace.contents),
    names => `${names} still has conflict markers.`,
  );
  if (!how.force) refuseIf([...objections, ...unresolved, ...gapsOf(patch)], 'apply');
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
