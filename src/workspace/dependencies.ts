// A copy has no ignored files of its own, and most projects cannot be tested without their `node_modules`.
import {constants, mkdirSync, readdirSync, readlinkSync, realpathSync, statSync, symlinkSync} from 'node:fs';
import {copyFile} from 'node:fs/promises';
import {dirname, isAbsolute, join, relative, resolve} from 'node:path';
import pMap from 'p-map';
import {isInside} from '../request/folder.js';
import {shown} from './git.js';
import {parentOf, Tree} from './tree.js';

const MODULES = /(?:^|\/)node_modules\/?$/;
/** No command needs these. */
const NOT_NEEDED = /(?:^|\/)(?:__pycache__|\.\w+_cache|\.cache|\.idea|\.vscode|\.claude|\.codex|coverage)\/$/;

type Places = {root: string; copy: string};

/**
 * Copies each of the `ignored` paths that is a `node_modules`, unless the copy has one there. The disk shares their blocks if it
 * can. No file is linked, so that a write in one place never shows in the other.
 */
export async function cloneDependencies(ignored: string[], places: Places, signal: AbortSignal): Promise<void> {
  const there = new Tree(places.copy);
  for (const path of ignored.filter(each => MODULES.test(each)).map(each => each.replace(/\/$/, ''))) {
    const from = join(places.root, shown(path));
    const isFolder = statSync(from, {throwIfNoEntry: false})?.isDirectory();
    if (!isFolder || !there.isFolder(parentOf(path)) || there.look(path)) continue;
    const copying = filesToCopy({from: realpathSync.native(from), to: join(places.copy, shown(path))}, places);
    await pMap(copying, ([file, target]) => copyFile(file, target, constants.COPYFILE_FICLONE), {
      concurrency: 16,
      signal,
    }).catch(error => {
      if (signal.aborted) throw error;
      throw new Error(`${from} could not be copied (${error.message}). With --prepare it is left out`);
    });
  }
}

/** Makes the folders and the links on its way. */
function* filesToCopy(top: {from: string; to: string}, places: Places, folder = ''): Generator<[string, string]> {
  mkdirSync(join(top.to, folder));
  for (const entry of readdirSync(join(top.from, folder), {withFileTypes: true})) {
    const [file, target] = [join(top.from, folder, entry.name), join(top.to, folder, entry.name)];
    if (entry.isDirectory()) yield* filesToCopy(top, places, join(folder, entry.name));
    else if (entry.isFile()) yield [file, target];
    else if (entry.isSymbolicLink()) copyLink(file, target, top, places);
  }
}

/** A link to a package of the project itself has to lead to the copy's, or a check would test the user's code. */
function copyLink(link: string, target: string, {from, to}: {from: string; to: string}, {root, copy}: Places): void {
  const text = readlinkSync(link);
  const meant = resolve(dirname(link), text);
  const [old, fresh] = isInside(from, meant) ? [from, to] : [root, copy];
  const moved = isInside(old, meant) ? join(fresh, relative(old, meant)) : undefined;
  const way = moved && !isAbsolute(text) ? relative(dirname(target), moved) || '.' : (moved ?? meant);
  symlinkSync(way, target, statSync(link, {throwIfNoEntry: false})?.isDirectory() ? 'junction' : 'file');
}

/** The `ignored` folders that the copy lacks, and that a command may need. */
export function missingFolders(ignored: string[], copy: string): string[] {
  const there = new Tree(copy);
  return ignored.filter(path => path.endsWith('/') && !NOT_NEEDED.test(path) && !there.look(path.slice(0, -1)));
}
