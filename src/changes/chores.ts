import {randomBytes} from 'node:crypto';
import {rm} from 'node:fs/promises';

/** Deletes folders while nobody waits. */
export class Chores {
  readonly #open = new Set<Promise<unknown>>();

  get done(): Promise<unknown> {
    return Promise.all(this.#open);
  }

  delete(folder: string): void {
    const deleting: Promise<unknown> = rm(folder, {recursive: true, force: true})
      // A prune tries again.
      .catch(() => {})
      .then(() => this.#open.delete(deleting));
    this.#open.add(deleting);
  }
}

export function uniqueName(): string {
  return randomBytes(8).toString('hex');
}
