import {chmodSync, existsSync, readdirSync, realpathSync, renameSync} from 'node:fs';
import {rm} from 'node:fs/promises';
import {basename, join} from 'node:path';
import type {PrivateFiles} from '../process/platform.js';
import {contentsFolderOf} from '../store/import-changes.js';
import {Contents, uniqueName} from './contents.js';

type Area = 'changes' | 'worktrees' | 'kept' | 'locks' | 'reviews';

/**
 * The folders of a state directory that hold files: `changes` has each call's contents, `worktrees` the copies, `kept`
 * what a removed copy held beyond its patch, and `reviews` what reviewers are reading now.
 */
export class Storage {
  readonly #stateDir: string;
  readonly #files: PrivateFiles;
  readonly #deleting = new Set<Promise<unknown>>();

  constructor(stateDir: string, files: PrivateFiles) {
    this.#stateDir = stateDir;
    this.#files = files;
  }

  get realStateDir(): string {
    return realpathSync.native(this.#stateDir);
  }

  /** It is made if it is missing. */
  area(name: Area): string {
    return realpathSync.native(this.#files.privateFolder(this.#stateDir, name));
  }

  folderOf(callId: string): string {
    return contentsFolderOf(this.#stateDir, callId);
  }

  contentsOf(callId: string): Contents {
    return new Contents(this.folderOf(callId));
  }

  reviewFolderOf(callId: string): string {
    return join(this.#stateDir, 'reviews', basename(this.folderOf(callId)));
  }

  keptFolderOf(seq: number): string {
    return join(this.#stateDir, 'kept', String(seq));
  }

  /** To delete a folder can take longer than a call may, so it is moved aside, and deleted while nobody waits. */
  throwAway(folder: string, area: Area = 'changes'): void {
    if (!existsSync(folder)) return;
    const aside = join(this.area(area), `removed-${uniqueName()}`);
    try {
      renameSync(folder, aside);
      this.#delete(aside);
    } catch {
      this.#delete(folder);
    }
  }

  /** Finishes what a process that was killed did not. */
  sweep(): void {
    for (const area of ['changes', 'worktrees', 'kept'].map(name => join(this.#stateDir, name)).filter(existsSync))
      for (const name of readdirSync(area)) if (name.startsWith('removed-')) this.#delete(join(area, name));
  }

  deleted(): Promise<unknown> {
    return Promise.all(this.#deleting);
  }

  #delete(folder: string): void {
    const remove = (): Promise<void> => rm(folder, {recursive: true, force: true});
    const deleting: Promise<unknown> = remove()
      .catch(() => {
        unlock(Buffer.from(folder));
        return remove();
      })
      // A later sweep tries again.
      .catch(() => {})
      .then(() => this.#deleting.delete(deleting));
    this.#deleting.add(deleting);
  }
}

/** Some tools, such as Go, make their folders read-only. No link is followed. */
function unlock(folder: Buffer): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, {encoding: 'latin1', withFileTypes: true}))
    if (entry.isDirectory()) unlock(Buffer.concat([folder, Buffer.from(`/${entry.name}`, 'latin1')]));
}
