import {accessSync, type BigIntStats, constants, lstatSync, readdirSync, readlinkSync} from 'node:fs';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {chunksOf} from './contents.js';
import type {Kind} from './patch.js';

export const MODES: Record<Kind, string> = {file: '100644', executable: '100755', link: '120000'};

/** The files below a root, at one moment. No path is followed through a link. It blocks, which for small files is much faster. */
export class Tree {
  readonly root: string;
  readonly #hasModes: boolean;
  readonly #folders = new Map<string, boolean>();

  /** Without `hasModes`, the file system says nothing true of what is executable. */
  constructor(root: string, hasModes = true) {
    this.root = root;
    this.#hasModes = hasModes;
  }

  fileOf(path: string): Buffer {
    return Buffer.concat([Buffer.from(this.root), Buffer.from(path && `/${path}`, 'latin1')]);
  }

  look(path: string): BigIntStats | undefined {
    if (path !== '' && !this.isFolder(parentOf(path))) return undefined;
    return lstatSync(this.fileOf(path), {bigint: true, throwIfNoEntry: false});
  }

  isFolder(path: string): boolean {
    const answer = this.#folders.get(path) ?? this.look(path)?.isDirectory() === true;
    this.#folders.set(path, answer);
    return answer;
  }

  /** Git knows no other kinds, so a folder or a pipe counts as no file. */
  kindOf(stats: BigIntStats | undefined): Kind | undefined {
    if (stats?.isSymbolicLink()) return 'link';
    if (!stats?.isFile()) return undefined;
    return this.#hasModes && stats.mode & 0o100n ? 'executable' : 'file';
  }

  /** Of a link, where it leads. */
  read(path: string, kind: Kind): Iterable<Buffer> {
    return kind === 'link' ? [readlinkSync(this.fileOf(path), 'buffer')] : chunksOf(this.fileOf(path));
  }

  /** The paths of all but folders. `folder` is empty, or ends with a slash, as do those that `skips` is asked about. */
  *walk(folder: string, skips: (path: string) => boolean = () => false): Generator<string> {
    // A folder that cannot be read is git's to name.
    if (!allows(this.fileOf(folder), constants.R_OK | constants.X_OK)) return;
    for (const entry of readdirSync(this.fileOf(folder), {encoding: 'latin1', withFileTypes: true})) {
      const path = folder + entry.name + (entry.isDirectory() ? '/' : '');
      if (!skips(path)) yield* entry.isDirectory() ? this.walk(path, skips) : [path];
    }
  }
}

export function allows(folder: string | Buffer, access: number): boolean {
  try {
    accessSync(folder, access);
    return true;
  } catch {
    return false;
  }
}

/** Lets the event loop turn now and then, since the journal's requests wait in this process too. */
export async function* paced<Item>(items: Iterable<Item>, signal: AbortSignal): AsyncGenerator<Item> {
  let count = 0;
  for (const item of items) {
    if (++count % 128 === 0) await nextTurn();
    signal.throwIfAborted();
    yield item;
  }
}

export function kindOfMode(mode: string): Kind | undefined {
  return (Object.keys(MODES) as Kind[]).find(kind => MODES[kind] === mode);
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** The nearest first, and without the root. */
export function foldersAbove(path: string): string[] {
  const parent = parentOf(path);
  return parent === '' ? [] : [parent, ...foldersAbove(parent)];
}

/** Any write changes it, unless that falls into the same tick of the file system's clock. */
export function stampOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeNs}:${stats.ctimeNs}` : '';
}
