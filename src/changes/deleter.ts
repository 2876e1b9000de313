import {randomBytes} from 'node:crypto';
import {chmod, readdir, rm} from 'node:fs/promises';

/** Deletes folders while nobody waits. */
export class Deleter {
  readonly #open = new Set<Promise<unknown>>();

  get done(): Promise<unknown> {
    return Promise.all(this.#open);
  }

  /** Never rejects. */
  delete(folder: string): Promise<unknown> {
    const deleting: Promise<unknown> = remove(folder)
      .catch(() => unlock(Buffer.from(folder)).then(() => remove(folder)))
      // A prune tries again.
      .catch(() => {})
      .then(() => this.#open.delete(deleting));
    this.#open.add(deleting);
    return deleting;
  }
}

export function uniqueName(): string {
  return randomBytes(8).toString('hex');
}

function remove(folder: string): Promise<void> {
  return rm(folder, {recursive: true, force: true});
}

/** Some tools, such as Go, make their folders read-only. No link is followed. */
async function unlock(folder: Buffer): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, {encoding: 'latin1', withFileTypes: true}))
    if (entry.isDirectory()) await unlock(Buffer.concat([folder, Buffer.from(`/${entry.name}`, 'latin1')]));
}
