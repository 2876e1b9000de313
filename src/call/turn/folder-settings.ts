// The settings that an agent loads from a trusted folder.
import {createHash} from 'node:crypto';
import type {BigIntStats} from 'node:fs';
import {readdir, readFile, stat} from 'node:fs/promises';
import {join, relative} from 'node:path';
import pMap from 'p-map';
import {errnoOf} from '../../base/errors.js';
import type {Provider} from '../../contract.js';
import {homeIn} from '../../home.js';
import {foldersUpFrom} from '../../request/folder.js';

const PIPE = 'pipe';

/** A mark for each file, by its path from the working folder. */
export type Marks = Map<string, string>;

/**
 * A write changes these marks, and nothing sets them back. Never rejects. The home folder holds the user's own settings, which
 * are loaded with or without trust.
 */
export async function marksOf({projectFiles = []}: Provider, cwd: string): Promise<Marks> {
  const marks: Marks = new Map();
  const visit = async (path: string, above: bigint[]): Promise<void> => {
    const mark = (text: string): unknown => marks.set(relative(cwd, path), text);
    try {
      const stats: BigIntStats = await stat(path, {bigint: true});
      // A sandbox puts empty files in the place of missing ones.
      if (stats.isFile() && stats.size > 0n) mark(`${stats.ino}:${stats.size}:${stats.ctimeNs}`);
      else if (stats.isFIFO()) mark(PIPE);
      if (!stats.isDirectory() || above.includes(stats.ino)) return;
      await Promise.all((await readdir(path)).map(name => visit(join(path, name), [...above, stats.ino])));
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT' && errnoOf(error) !== 'ENOTDIR') mark(String(errnoOf(error)));
    }
  };
  const folders = foldersUpFrom(cwd).filter(folder => folder === cwd || folder !== homeIn());
  await Promise.all(folders.flatMap(folder => projectFiles.map(file => visit(join(folder, file), []))));
  return marks;
}

/** Marks by content, which also hold for a worktree that is made again. Never rejects. */
export async function hashesOf(marks: Marks, cwd: string): Promise<Marks> {
  const hashOf = async ([path, mark]: [string, string]): Promise<[string, string]> => {
    const bytes = mark === PIPE ? undefined : await readFile(join(cwd, path)).catch(() => undefined);
    return [path, bytes ? createHash('sha256').update(bytes).digest('base64url') : mark];
  };
  return new Map(await pMap(marks, hashOf, {concurrency: 16}));
}

/** The path of one file that differs. */
export function differenceOf(before: Marks, now: Marks): string | undefined {
  return [...before.keys(), ...now.keys()].find(path => before.get(path) !== now.get(path));
}
