import {existsSync} from 'node:fs';
import {join} from 'node:path';
import type {FileChange} from '../outcome/outcome.js';
import {isInside} from '../request/folder.js';
import {diffOf, statOf, withLfsPointers} from './diff.js';
import {shown} from './git.js';
import {about, doubtsOf, gapsOf} from './messages.js';
import {type Change, ownPatch, roundPatch, wholePatch} from './patch.js';
import {changesOfOthers} from './undo.js';
import type {Workspace} from './workspace.js';

/** `within`: for a model, the real folders that it may see. `own`: in a copy, this call's part alone. `round`: that round's. */
export type Showing = {within?: readonly string[]; own?: boolean; round?: number};

export async function diff(workspace: Workspace, how: Showing): Promise<{patch: string; warnings: string[]}> {
  const {context, record, contents} = workspace;
  const {changes, warnings} = await visibleIn(workspace, how);
  const asStored = existsSync(record.root)
    ? await withLfsPointers(changes, context.git.in(record.root), contents)
    : changes;
  return {patch: await diffOf(asStored, context.git, contents), warnings};
}

export async function stat(workspace: Workspace, how: Showing): Promise<{files: FileChange[]; warnings: string[]}> {
  const {changes, warnings} = await visibleIn(workspace, how);
  return {files: await statOf(changes, workspace.context.git, workspace.contents), warnings};
}

export async function diffSoFar(workspace: Workspace): Promise<{patch: string; hasGaps: boolean}> {
  const patch = ownPatch([...workspace.steps, ...(workspace.hasPatch ? [] : [await workspace.look()])]);
  const gaps = [gapsOf(patch), patch.notes.beyondPatch ?? [], patch.changes.filter(({isIgnored}) => isIgnored)].flat();
  return {patch: await diffOf(patch.changes, workspace.context.git, workspace.contents), hasGaps: gaps.length > 0};
}

async function visibleIn(
  workspace: Workspace,
  {within, own, round}: Showing,
): Promise<{changes: Change[]; warnings: string[]}> {
  const {root, copy} = workspace.record;
  const patch =
    round === undefined ? (own ? ownPatch : wholePatch)(workspace.steps) : roundPatch(workspace.steps, round);
  const changes = patch.changes.filter(
    ({path}) => within?.some(folder => isInside(folder, join(root, shown(path)))) ?? true,
  );
  const [visible, hidden] = [new Set(changes.map(({path}) => path)), patch.changes.length - changes.length];
  const others = copy ? [] : (await changesOfOthers(workspace)).filter(({path}) => visible.has(path));
  const warnings = [
    ...doubtsOf(patch),
    ...(hidden > 0 ? [`The patch leaves out ${hidden} changed outside the allowed folders.`] : []),
    ...about(
      changes.filter(({isIgnored}) => isIgnored).map(({path}) => path),
      names => `The ignored ${names} changed too, and is not shown.`,
    ),
    ...about(
      others.map(({path}) => path),
      names => `${names} may not be the agent's work, so undo leaves that.`,
    ),
  ];
  return {changes, warnings};
}
