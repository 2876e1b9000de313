import {existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {readdir, rename, rm} from 'node:fs/promises';
import {basename, dirname, join} from 'node:path';
import type {PrivateFiles} from '../process/platform.js';
import {type Deleter, uniqueName} from './deleter.js';
import {FileRecord, hashOf, type Worktree} from './record.js';
import {unregister} from './worktree.js';

/** With two or more at work in a repository, all have been told already. */
const RIVALS_TO_TELL = 2;

/** Asks the journal. There is no state for a call that it does not have. */
export type StateOf = (id: string) => string | undefined;

/** The parts of a state directory that hold calls' files: `changes`, with a record for each call, and `worktrees`. */
export class Records {
  readonly #stateDir: string;
  readonly #files: PrivateFiles;
  readonly #deleter: Deleter;
  readonly #stateOf: StateOf;

  constructor(stateDir: string, files: PrivateFiles, deleter: Deleter, stateOf: StateOf) {
    this.#stateOf = stateOf;
    this.#stateDir = stateDir;
    this.#files = files;
    this.#deleter = deleter;
  }

  get realStateDir(): string {
    return realpathSync.native(this.#stateDir);
  }

  of(id: string): FileRecord {
    return this.#withKey(keyOf(id));
  }

  async all(): Promise<FileRecord[]> {
    const names = await readdir(join(this.#stateDir, 'changes')).catch(() => []);
    return names.filter(name => name !== 'open').map(name => this.#withKey(name));
  }

  /** An id is free again once its call is gone from the journal, which an older release does without knowing of the record. */
  async create(id: string): Promise<FileRecord> {
    this.#files.privateFolder(this.#stateDir, 'changes');
    const record = this.of(id);
    if (existsSync(record.folder)) {
      const left = this.worktreeOf(record);
      if (left) throw new Error(`an earlier call with this id has left the worktree ${left.path}. Use another id`);
      await this.remove(record);
    }
    record.create({id});
    return record;
  }

  async remove(record: FileRecord): Promise<void> {
    await this.removeWorktree(record);
    this.leave(record);
    await rm(record.folder, {recursive: true, force: true});
  }

  /** It has the repository's own name, which tools may go by. */
  placeForWorktree(root: string): string {
    const folder = realpathSync.native(this.#files.privateFolder(this.#stateDir, 'worktrees'));
    return join(folder, uniqueName(), basename(root) || 'root');
  }

  /** The call's worktree, if that is still there and still its own. */
  worktreeOf(record: FileRecord): Worktree | undefined {
    const worktree = record.read('worktree');
    return worktree && !record.has('heir') && existsSync(worktree.path) ? worktree : undefined;
  }

  /** The record, and then each to which its worktree has passed. */
  holdersFrom(record: FileRecord): FileRecord[] {
    const id = record.read('heir')?.id;
    const heir = id === undefined ? undefined : this.of(id);
    // After a prune, that id may be a stranger's.
    const isHeir = heir?.has('carried') && heir.read('worktree')?.path === record.read('worktree')?.path;
    return [record, ...(heir && isHeir ? this.holdersFrom(heir) : [])];
  }

  /** To delete its files can take longer than a call may, so they are moved aside first. */
  async removeWorktree(record: FileRecord): Promise<void> {
    const worktree = record.read('worktree');
    if (!worktree || record.has('heir')) return;
    await unregister(worktree);
    // By its name, and never by a path that was read from the disk.
    const name = basename(dirname(worktree.path));
    const folder = join(this.#stateDir, 'worktrees', name);
    if (!/^[\da-f]+$/.test(name) || !existsSync(folder)) return;
    const aside = join(dirname(folder), `removed-${uniqueName()}`);
    await rename(folder, aside);
    void this.#deleter.delete(aside);
  }

  /** Finishes what a process that was killed did not. */
  async sweep(): Promise<void> {
    const folder = join(this.#stateDir, 'worktrees');
    for (const name of await readdir(folder).catch(() => []))
      if (name.startsWith('removed-')) void this.#deleter.delete(join(folder, name));
    await this.#deleter.done;
  }

  /** Notes that the call writes in this repository. It and any other that does so too learn of each other. */
  enter(id: string, root: string): void {
    const [record, folder] = [this.of(id), join(this.#stateDir, 'changes', 'open')];
    const marker = `${keyOf(root)}-${keyOf(id)}`;
    record.write('call', {id, marker});
    mkdirSync(folder, {recursive: true});
    writeFileSync(join(folder, marker), '');
    let told = 0;
    for (const rival of this.writersIn(root)) {
      if (rival === id) continue;
      this.of(rival).write('rival', {id});
      record.write('rival', {id: rival});
      if (++told === RIVALS_TO_TELL) break;
    }
  }

  /** The ids of the running calls that may write in this repository. */
  *writersIn(root: string): Generator<string> {
    const [folder, place] = [join(this.#stateDir, 'changes', 'open'), keyOf(root)];
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      const id = name.startsWith(place) ? this.#withKey(name.slice(place.length + 1)).read('call')?.id : undefined;
      if (id !== undefined && (this.#stateOf(id) ?? 'settled') !== 'settled') yield id;
    }
  }

  /** The record of a call that has been pruned. */
  isOrphan(record: FileRecord): boolean {
    const call = record.read('call');
    return call !== undefined && this.#stateOf(call.id) === undefined;
  }

  leave(record: FileRecord): void {
    const marker = record.read('call')?.marker;
    if (marker) rmSync(join(this.#stateDir, 'changes', 'open', basename(marker)), {force: true});
  }

  #withKey(key: string): FileRecord {
    return new FileRecord(join(this.#stateDir, 'changes', key), this.#deleter);
  }
}

function keyOf(name: string): string {
  return hashOf(name).slice(0, 20);
}
