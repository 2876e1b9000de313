import {createHash, randomBytes} from 'node:crypto';
import {
  closeSync,
  constants,
  existsSync,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import {join} from 'node:path';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {errnoOf} from '../base/errors.js';
import {statOf} from '../process/descriptor.js';
import type {Change, Version} from './patch.js';

const CHUNK_BYTES = 64 * 1024;

/**
 * The contents of one call's files, each named by its hash. `files` has those that a stored step needs, and no others. `work`
 * belongs to the first snapshot, and goes with it. `scratch` goes when the present job ends. None is held in memory whole.
 */
export class Contents {
  readonly files: string;
  readonly work: string;
  readonly scratch: string;

  constructor(folder: string) {
    this.files = join(folder, 'files');
    this.work = join(folder, 'work');
    this.scratch = join(folder, `scratch-${uniqueName()}`);
  }

  fileOf({hash = ''}: Version): string {
    return [this.scratch, this.work].map(folder => join(folder, hash)).find(existsSync) ?? join(this.files, hash);
  }

  /** Gives the hash. */
  async add(chunks: Iterable<Buffer>, folder = this.scratch): Promise<string> {
    const draft = join(folder, `draft-${uniqueName()}`);
    if (!existsSync(folder)) mkdirSync(folder, {recursive: true});
    const hash = await writeChunks(chunks, draft);
    renameSync(draft, join(folder, hash));
    return hash;
  }

  /** Keeps for good what these changes need. */
  secure(changes: Change[], from: Contents = this): void {
    this.#link(changes, from, this.files);
  }

  /** The same for the present job alone. */
  borrow(changes: Change[], from: Contents): void {
    this.#link(changes, from, this.scratch);
  }

  #link(changes: Change[], from: Contents, folder: string): void {
    for (const version of changes.flatMap(({before, after}) => [before, after])) {
      if (!version?.hash || existsSync(join(folder, version.hash))) continue;
      mkdirSync(folder, {recursive: true});
      try {
        linkSync(from.fileOf(version), join(folder, version.hash));
      } catch (error) {
        // A guardian and a command may settle one call at the same time.
        if (errnoOf(error) !== 'EEXIST') throw error;
      }
    }
  }

  /** Throws at the end if the content is not the one that was kept. */
  *read(version: Version): Generator<Buffer> {
    const hash = createHash('sha256');
    for (const chunk of chunksOf(this.fileOf(version))) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest('hex') !== version.hash) throw new Error(`${this.fileOf(version)} is damaged`);
  }

  bytesOf(version: Version): Buffer {
    return Buffer.concat([...this.read(version)]);
  }

  /** A new, empty one. */
  scratchFolder(): string {
    const folder = join(this.scratch, uniqueName());
    mkdirSync(folder, {recursive: true});
    return folder;
  }
}

/** It follows no link, and does not wait for a pipe. */
export function* chunksOf(file: string | Buffer, start = 0, end = Number.POSITIVE_INFINITY): Generator<Buffer> {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const last = Math.min(end, Number(statOf(descriptor).size));
    for (let at = start, read = CHUNK_BYTES; at < last && read > 0; at += read) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, last - at));
      read = readSync(descriptor, chunk, 0, chunk.length, at);
      if (read > 0) yield chunk.subarray(0, read);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Gives their hash. Without a `file`, which must be new, it does only that. */
export async function writeChunks(chunks: Iterable<Buffer>, file?: string | Buffer, mode = 0o600): Promise<string> {
  const hash = createHash('sha256');
  const descriptor = file === undefined ? undefined : openSync(file, 'wx', mode);
  try {
    for (const chunk of chunks) {
      hash.update(chunk);
      if (descriptor !== undefined) writeFileSync(descriptor, chunk);
      if (chunk.length === CHUNK_BYTES) await nextTurn();
    }
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  return hash.digest('hex');
}

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function uniqueName(): string {
  return randomBytes(8).toString('hex');
}
