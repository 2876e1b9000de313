import {type BigIntStats, constants} from 'node:fs';
import {lstat, readFile, readlink} from 'node:fs/promises';
import {errnoOf} from '../settlement/errors.js';

export type Kind = 'file' | 'executable' | 'link';
/** Of a link, `bytes` are where it leads. */
export type Content = {kind: Kind; bytes: Buffer};

export const MODES: Record<Kind, string> = {file: '100644', executable: '100755', link: '120000'};
/** How many files are worked on at once. */
export const AT_ONCE = {concurrency: 16};

/** The files below a root, at one moment. No path is followed through a link. */
export class WorkTree {
  readonly root: string;
  readonly #hasModes: boolean;
  readonly #folders = new Map<string, Promise<boolean>>();

  /** Without `hasModes`, the file system says nothing true of what is executable. */
  constructor(root: string, hasModes = true) {
    this.root = root;
    this.#hasModes = hasModes;
  }

  fileOf(path: string): Buffer {
    return Buffer.concat([Buffer.from(this.root), Buffer.from(path && `/${path}`, 'latin1')]);
  }

  async look(path: string): Promise<BigIntStats | undefined> {
    if (path !== '' && !(await this.isFolder(parentOf(path)))) return undefined;
    return lstat(this.fileOf(path), {bigint: true}).catch(error => {
      if (errnoOf(error) !== 'ENOENT' && errnoOf(error) !== 'ENOTDIR') throw error;
      return undefined;
    });
  }

  isFolder(path: string): Promise<boolean> {
    const answer = this.#folders.get(path) ?? this.look(path).then(stats => stats?.isDirectory() === true);
    this.#folders.set(path, answer);
    return answer;
  }

  /** Git knows no other kinds, so a folder or a pipe counts as no file. */
  kindOf(stats: BigIntStats | undefined): Kind | undefined {
    if (stats?.isSymbolicLink()) return 'link';
    if (!stats?.isFile()) return undefined;
    return this.#hasModes && stats.mode & 0o100n ? 'executable' : 'file';
  }

  read(path: string, kind: Kind): Promise<Buffer> {
    const flag = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    return kind === 'link' ? readlink(this.fileOf(path), 'buffer') : readFile(this.fileOf(path), {flag});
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
