// What calls have changed, as their reviewers are to see it.
import {existsSync} from 'node:fs';
import type {Contents} from '../contents.js';
import {gapsOf} from '../messages.js';
import {byPath, type Change, differs, ownPatch, seenChanges, wholePatch} from '../patch.js';
import {adoptRewrites, asTheyAre, changeIdOf, idOf} from '../work.js';
import {Workspace} from '../workspace.js';

export type Reviewed = {
  /** Where the files are. Unless they are `inPlace`, they lack the changes. */
  root: string;
  isInPlace: boolean;
  id: string;
  changes: Change[];
  /** All that is not as it was at the start, ignored files and a check's writes too. */
  touched: Change[];
  gaps: string[];
};

/** `earlier` are the calls before this one that worked on the same task. With `isToLand`, a formatter's work counts too. */
export async function changesOfCall(
  workspace: Workspace,
  {earlier, isToLand}: {earlier: string[]; isToLand: boolean},
  contents: Contents,
): Promise<Reviewed> {
  if (workspace.record.copy === null) return changesInFolder(workspace, earlier, contents);
  if (isToLand) await adoptRewrites(workspace);
  const {steps, record} = workspace;
  const patch = wholePatch(steps);
  const touched = [...byPath([...seenChanges(steps), ...patch.changes]).values()];
  contents.borrow(touched, workspace.contents);
  const copy = await workspace.ownCopy();
  const changes = patch.changes.filter(({isIgnored}) => !isIgnored);
  return {
    root: copy ?? record.root,
    isInPlace: copy !== undefined,
    id: changeIdOf(patch),
    changes,
    touched,
    gaps: gapsOf(patch),
  };
}

/** In the user's folder each call has its own patch. Each file goes from how the first of them found it to how it is now. */
async function changesInFolder(workspace: Workspace, earlier: string[], contents: Contents): Promise<Reviewed> {
  const {root} = workspace.record;
  if (!existsSync(root)) throw new Error(`${root} is gone`);
  const found = await Promise.all(earlier.map(id => Workspace.of(id, workspace.context)));
  const all = [...found.flatMap(each => (each?.record.root === root && !each.record.copy ? each : [])), workspace];
  const [work, touched] = [new Set<string>(), new Map<string, Change>()];
  const gaps: string[] = [];
  for (const {steps, hasPatch, record, contents: own} of all) {
    const patch = ownPatch(steps);
    const seen = [...patch.changes, ...seenChanges(steps)];
    contents.borrow(seen, own);
    for (const change of seen) if (!touched.has(change.path)) touched.set(change.path, change);
    for (const {path, isIgnored} of patch.changes) if (!isIgnored) work.add(path);
    gaps.push(...gapsOf(hasPatch ? patch : {changes: [], notes: {unrecordedCalls: [record.callId]}}));
  }
  const changed = [...work].sort().flatMap(path => touched.get(path) ?? []);
  const changes = (await asTheyAre(changed, root, workspace, contents)).filter(differs);
  return {root, isInPlace: true, id: idOf(changes), changes, touched: [...touched.values()], gaps};
}
