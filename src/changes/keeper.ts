import type {BigIntStats} from 'node:fs';
import {setImmediate as nextTurn} from 'node:timers/promises';
import type {Git} from './git.js';
import type {Version} from './record.js';
import type {IndexEntry} from './survey.js';
import {type Content, kindOfMode, type WorkTree} from './work-tree.js';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const MAX_TOTAL_BYTES = 512 * 1024 * 1024;
/** So that a few large files do not crowd out the source. */
const SMALL_BYTES = 256 * 1024;

/** Keeps the content of one snapshot's files in the call's record, as far as the limits allow. */
export class Keeper {
  readonly #tree: WorkTree;
  readonly #keep: (content: Content) => Version;
  #room = MAX_TOTAL_BYTES;

  constructor(tree: WorkTree, keep: (content: Content) => Version) {
    this.#tree = tree;
    this.#keep = keep;
  }

  async keep(path: string, stats: BigIntStats | undefined): Promise<Version | undefined> {
    const kind = this.#tree.kindOf(stats);
    if (!stats || !kind) return undefined;
    const bytes = this.#takeRoom(Number(stats.size)) && (await this.#tree.read(path, kind).catch(() => undefined));
    return {kind, ...(bytes && this.#keep({kind, bytes})), permissions: Number(stats.mode & 0o777n)};
  }

  /** Copies blobs out of the repository, whose `gc` may drop them. Gives the version of each entry. */
  async keepBlobs(git: Git, entries: IndexEntry[]): Promise<Version[]> {
    const hashes = new Map<string, string | undefined>();
    const read = async (oids: string[], maxBytes?: number): Promise<void> => {
      const output = await git.bytes(['cat-file', '--batch'], {input: `${oids.join('\n')}\n`, maxBytes});
      for (let at = 0; at < output.length; ) {
        const start = output.indexOf('\n', at) + 1;
        const [oid = '', type, size] = output.toString('latin1', at, start - 1).split(' ');
        at = type === 'missing' ? start : start + Number(size) + 1;
        if (type === 'blob') hashes.set(oid, this.#keep({kind: 'file', bytes: output.subarray(start, at - 1)}).hash);
        // The journal's requests wait in this process too.
        if (hashes.size % 256 === 255) await nextTurn();
      }
    };
    const oids = [...new Set(entries.map(({oid}) => oid))];
    // To ask for their sizes first would cost every call a process.
    if (oids.length > 0) await read(oids, MAX_FILE_BYTES).catch(async () => read(await this.#fitting(git, oids)));
    return entries.map(({mode, oid}) => ({kind: kindOfMode(mode) ?? 'file', hash: hashes.get(oid)}));
  }

  async #fitting(git: Git, oids: string[]): Promise<string[]> {
    const sizes = await git.text(['cat-file', '--batch-check'], `${oids.join('\n')}\n`);
    return [...sizes.matchAll(/^(\w+) blob (\d+)$/gm)].flatMap(([, oid = '', size]) =>
      this.#takeRoom(Number(size)) ? oid : [],
    );
  }

  #takeRoom(bytes: number): boolean {
    const fits = bytes <= MAX_FILE_BYTES && bytes <= this.#room - (bytes > SMALL_BYTES ? MAX_TOTAL_BYTES / 4 : 0);
    if (fits) this.#room -= bytes;
    return fits;
  }
}
