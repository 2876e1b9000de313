// The work as the stages after a turn judge it.
import {type Contents, hashOf} from './contents.js';
import {FileReader} from './file-reader.js';
import {byPath, type Change, isPlain, isSame, type Patch, seenChanges, type Version, wholePatch} from './patch.js';
import {paced, Tree} from './tree.js';
import type {Workspace} from './workspace.js';

const MARKER = /^(?:<{7,}|>{7,}) /gm;

/** Equal for the same changes, on any machine. */
export function idOf(changes: Change[]): string {
  const sideOf = (version: Version | undefined): unknown => version && [version.kind, version.hash ?? version.stamp];
  return hashOf(JSON.stringify(changes.map(({path, before, after}) => [path, sideOf(before), sideOf(after)]))).slice(
    0,
    32,
  );
}

/** Stands for the change that reviewers see. A move onto a branch with no conflict does not alter it, and any edit does. */
export function changeIdOf({changes, notes}: Patch): string {
  const id = idOf(changes.filter(({isIgnored}) => !isIgnored));
  const [now, before] = notes.sameChange ?? [];
  return id === now && before ? before : id;
}

/** Stores what has changed since the last step, such as by a check. */
export async function catchUp(workspace: Workspace): Promise<void> {
  if (workspace.record.hasSnapshot) await workspace.addStep(await workspace.look());
}

/** Each with its file's present version as `after`. */
export async function asTheyAre(
  changes: Change[],
  folder: string,
  workspace: Workspace,
  contents: Contents,
): Promise<Change[]> {
  const reader = new FileReader(new Tree(folder, workspace.record.hasModes === 1), contents, contents.scratch);
  const now: Change[] = [];
  for await (const change of paced(changes, workspace.context.git.signal))
    now.push({...change, after: await reader.read(change.path)});
  return now;
}

/**
 * For a landing, the work is what the copy now has: with what a formatter has made of tracked files, and a person of the work's own.
 * So it is that which is reviewed, checked and committed.
 */
export async function adoptRewrites(workspace: Workspace): Promise<void> {
  const {steps, record, context, contents} = workspace;
  const copy = record.copy ?? '';
  const work = byPath(wholePatch(steps).changes);
  // A copy with no base has the user's uncommitted work too.
  const others = seenChanges(record.base === null ? [] : steps).filter(
    each => each.before && isPlain(each) && !work.has(each.path),
  );
  const tracked = new Set(others.length > 0 ? await context.git.in(copy).records(['ls-files', '-z']) : []);
  const known = [
    ...[...work.values()].filter(isPlain).map(({path, after}) => ({path, before: after})),
    ...others.filter(({path}) => tracked.has(path)),
  ];
  const changes = (await asTheyAre(known, copy, workspace, contents)).filter(
    ({before, after}) => !isSame(before, after),
  );
  if (changes.length > 0) await workspace.addStep({author: 'adopted', changes, notes: {}});
}

/** The paths of those that have gained a conflict marker. */
export function withMarkers(changes: Change[], contents: Contents): string[] {
  const countIn = (version: Version | undefined): number =>
    (version && contents.bytesOf(version).toString('latin1').match(MARKER)?.length) || 0;
  return changes.flatMap(({path, before, after}) => {
    const count = countIn(after);
    return count > 0 && count > countIn(before) ? path : [];
  });
}
