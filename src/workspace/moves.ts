// A file may come from where the first snapshot did not look, or from one whose content must not be shown.

import type {Contents} from './contents.js';
import {hashOf} from './contents.js';
import type {Change, Version} from './patch.js';
import type {Snapshot} from './snapshot.js';
import {foldersAbove, type Tree} from './tree.js';

const EMPTY = hashOf('');
const ENVIRONMENT_FILE = /(?:^|\/)\.env(?:\.[^/]*)?$/;

function isOlderThan({takenAt}: Snapshot, path: string, tree: Tree): boolean {
  return Number(tree.look(path)?.birthtimeMs || takenAt) < takenAt;
}

/** Those that now hold what an ignored file held: one that has changed, or a `.env`. */
export function withIgnoredContent(changes: Change[], snapshot: Snapshot, tree: Tree): Change[] {
  const environments = snapshot.parts.flatMap(({own, ignored}) =>
    own.filter(({path}) => ENVIRONMENT_FILE.test(path) && ignored.includes(path)).map(({version}) => version),
  );
  const sources = [...environments, ...changes.map(({isIgnored, before}) => (isIgnored ? before : undefined))];
  const hashes = new Set(sources.flatMap(version => version?.hash ?? []));
  for (const {isIgnored, before} of changes) if (!isIgnored) hashes.delete(before?.hash ?? '');
  hashes.delete(EMPTY);
  // One that was too large to read is known by its inode.
  const inodes = new Set(sources.map(version => version?.stamp?.split(':')[0]));
  return changes.filter(
    ({path, after}) =>
      after &&
      (hashes.has(after.hash ?? '') || (inodes.has(String(tree.look(path)?.ino)) && isOlderThan(snapshot, path, tree))),
  );
}

/** The added files that are older than the snapshot, and that no deleted file explains: by its hash, or by half of their lines. */
export function movedInto(changes: Change[], snapshot: Snapshot, tree: Tree, contents: Contents): string[] {
  const deleted = changes.flatMap(({before, after}) => (before?.hash && !after ? before : []));
  const hashes = new Set(deleted.map(({hash}) => hash));
  const old = changes.filter(
    ({path, before, after, isIgnored}) =>
      !before && !isIgnored && !hashes.has(after?.hash) && isOlderThan(snapshot, path, tree),
  );
  const firstLines = (version: Version | undefined): string[] => {
    const [start] = version?.hash ? contents.read(version) : [];
    return start?.toString('latin1', 0, 16_384).match(/.+/g) ?? [];
  };
  const gone = new Set(old.length > 0 ? deleted.flatMap(firstLines) : []);
  const isEdited = (lines: string[]): boolean => 2 * lines.filter(line => gone.has(line)).length >= (lines.length || 1);
  return old.filter(({after}) => !isEdited(firstLines(after))).map(({path}) => path);
}

/** The folders above these added files that were made since the snapshot, or moved there with their files. */
export function newFoldersAbove(added: Change[], snapshot: Snapshot, tree: Tree): string[] {
  const isTouched = (path: string): boolean => Number(tree.look(path)?.ctimeMs) >= snapshot.takenAt;
  const folders = added.flatMap(({path}) => {
    const above = foldersAbove(path);
    const moved = isTouched(path) ? -1 : above.findIndex(isTouched);
    return above.filter((folder, at) => at <= moved || !isOlderThan(snapshot, folder, tree));
  });
  return [...new Set(folders)];
}
