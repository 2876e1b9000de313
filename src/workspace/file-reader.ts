import {join} from 'node:path';
import {errnoOf} from '../base/errors.js';
import {type Contents, chunksOf} from './contents.js';
import type {Git, IndexEntry} from './git.js';
import type {Version} from './patch.js';
import {kindOfMode, paced, stampOf, type Tree} from './tree.js';

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 64 * MIB;
const MAX_TOTAL_BYTES = 512 * MIB;
/** So that a few large files do not crowd out the source. */
const SMALL_BYTES = 256 * 1024;
const IGNORED = {fileBytes: MIB, totalBytes: 32 * MIB, files: 2000};

/** Reads the files of one snapshot, and keeps their content as far as the limits allow. */
export class FileReader {
  readonly #tree: Tree;
  readonly #keep: (chunks: Iterable<Buffer>) => Promise<string>;
  #room = MAX_TOTAL_BYTES;
  readonly #ignored = {bytes: 0, files: 0};

  constructor(tree: Tree, contents: Contents, folder: string) {
    this.#tree = tree;
    this.#keep = chunks => contents.add(chunks, folder);
  }

  async read(path: string, isIgnored = false): Promise<Version | undefined> {
    const stats = this.#tree.look(path);
    const kind = this.#tree.kindOf(stats);
    if (!stats || !kind) return undefined;
    const fits = isIgnored ? this.#takeRoomOfIgnored(Number(stats.size)) : this.#takeRoom(Number(stats.size));
    const unreadable = (error: unknown): undefined => {
      if (!['EACCES', 'EPERM', 'EBUSY', 'ENOENT', 'ELOOP'].includes(errnoOf(error) ?? '')) throw error;
    };
    const hash = fits ? await this.#keep(this.#tree.read(path, kind)).catch(unreadable) : undefined;
    return {kind, ...(hash ? {hash} : {stamp: stampOf(stats)}), permissions: Number(stats.mode & 0o777n)};
  }

  /** Copies blobs out of the repository, whose `gc` may drop them. Gives the version of each entry. */
  async readBlobs(entries: IndexEntry[], git: Git, contents: Contents): Promise<Version[]> {
    if (entries.length === 0) return [];
    const [file, oids] = [join(contents.scratchFolder(), 'blobs'), new Set(entries.map(({oid}) => oid))];
    await git.bytes(['cat-file', '--batch'], {input: `${[...oids].join('\n')}\n`, outputFile: file});
    const hashes = new Map<string, string>();
    let at = 0;
    for await (const oid of paced(oids, git.signal)) {
      const [heading = ''] = String([...chunksOf(file, at, at + 128)][0]).split('\n');
      const [, type, size = -1] = heading.split(' ');
      const start = at + heading.length + 1;
      at = start + Number(size) + 1;
      if (type === 'blob' && this.#takeRoom(Number(size)))
        hashes.set(oid, await this.#keep(chunksOf(file, start, at - 1)));
    }
    return entries.map(({mode, oid}) => ({
      kind: kindOfMode(mode) ?? 'file',
      ...(hashes.has(oid) ? {hash: hashes.get(oid)} : {stamp: oid}),
    }));
  }

  #takeRoom(bytes: number): boolean {
    const fits = bytes <= MAX_FILE_BYTES && bytes <= this.#room - (bytes > SMALL_BYTES ? MAX_TOTAL_BYTES / 4 : 0);
    if (fits) this.#room -= bytes;
    return fits;
  }

  #takeRoomOfIgnored(bytes: number): boolean {
    if (bytes > IGNORED.fileBytes) return false;
    this.#ignored.bytes += bytes;
    return ++this.#ignored.files <= IGNORED.files && this.#ignored.bytes <= IGNORED.totalBytes;
  }
}
