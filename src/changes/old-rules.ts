import {mkdirSync, writeFileSync} from 'node:fs';
import {failureOf, type Git, recordsIn} from './git.js';
import type {Change, FileRecord} from './record.js';
import {foldersAbove, parentOf, WorkTree} from './work-tree.js';

const RULES = /(?:^|\/)\.gitignore$/;

type Place = {git: Git; tree: WorkTree; prefix: string; record: FileRecord};

/**
 * The first snapshot lists the ignored files that were there. This gives those of the new `paths` that it would have ignored
 * too, had they been. `git` is the snapshot's own, and the paths start at `prefix`.
 */
export async function ignoredBefore(
  paths: string[],
  changes: Change[],
  {git, tree, prefix, record}: Place,
): Promise<Set<string>> {
  const changed = new Map(changes.filter(({path}) => RULES.test(path)).map(({path, before}) => [path, before]));
  if (changed.size === 0 || paths.length === 0) return new Set();
  const added = new Set(paths);
  const oldText = async (file: string): Promise<Buffer | undefined> => {
    const before = changed.get(prefix + file);
    if (changed.has(prefix + file) || added.has(file))
      return before?.hash ? (await record.contentOf(before))?.bytes : undefined;
    return (await tree.look(prefix + file))?.isFile() ? tree.read(prefix + file, 'file') : undefined;
  };
  return record.inScratch(async folder => {
    const past = new WorkTree(folder);
    for (const file of ['.gitignore', ...[...new Set(paths.flatMap(foldersAbove))].map(each => `${each}/.gitignore`)]) {
      const text = await oldText(file);
      if (!text) continue;
      mkdirSync(past.fileOf(parentOf(file)), {recursive: true});
      writeFileSync(past.fileOf(file), text);
    }
    // So that no name is read as a pattern.
    const input = paths.map(path => `./${path}\0`).join('');
    const finished = await git
      .in(folder, {GIT_WORK_TREE: folder})
      .attempt(['check-ignore', '--no-index', '-z', '--stdin'], {input});
    if (finished.code > 1) throw failureOf(finished);
    return new Set(recordsIn(finished.stdout).map(path => path.slice(2)));
  });
}
