import {statSync} from 'node:fs';
import {join} from 'node:path';
import {type Clock, type Latch, sleep} from '../process/clock.js';
import {BridgeError, errnoOf, messageOf} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import {openJournalFile} from './format.js';
import {Store} from './store.js';

const DEFAULT_WAIT_MS = 3000;
const MAX_BACKOFF_MS = 40;
const SQLITE_LOCKED = new Set([5, 6, 15]);

/** How long to wait for a lock. The first try is made whatever it says. */
export type Patience = {ms?: number; until?: Pick<Latch, 'isOpen'>};

/** The way to the store of one state directory, which many processes share. */
export class Journal {
  readonly folder: string;
  readonly #path: string;
  readonly #clock: Clock;
  #store: Store | undefined;
  #inode: number | undefined;

  constructor(folder: string, clock: Clock) {
    this.folder = folder;
    this.#path = join(folder, 'journal.sqlite');
    this.#clock = clock;
  }

  /** Readers ask first, so that looking creates nothing. */
  get exists(): boolean {
    try {
      statSync(this.#path);
      return true;
    } catch (error) {
      // Otherwise we could not look, and `use` will say why.
      return errnoOf(error) !== 'ENOENT';
    }
  }

  /**
   * Runs `work` before it returns and, while the journal is locked, again on a timer: it never blocks on a lock.
   * Rejects with `JOURNAL_UNAVAILABLE`.
   */
  async use<T>(work: (store: Store) => T, {ms = DEFAULT_WAIT_MS, until}: Patience = {}): Promise<T> {
    const end = this.#clock.now() + ms;
    for (let tries = 0; ; tries++) {
      try {
        return work(this.#open());
      } catch (error) {
        if (error instanceof BridgeError) throw error;
        const left = end - this.#clock.now();
        const isLocked = SQLITE_LOCKED.has(Number((error as {errcode?: number}).errcode) & 0xff);
        if (!isLocked || left <= 0 || until?.isOpen) {
          const message = `The journal ${this.#path} cannot be used: ${messageOf(error)}. Mend that, or choose another --state-dir.`;
          throw new BridgeError('JOURNAL_UNAVAILABLE', message);
        }
        // Jitter keeps contenders from meeting again.
        await sleep(this.#clock, Math.min(left, Math.min(2 ** tries, MAX_BACKOFF_MS) * (0.5 + Math.random())));
      }
    }
  }

  /** A later `use` opens it again. */
  close(): void {
    const store = this.#store;
    this.#store = undefined;
    store?.close();
  }

  /** A long-lived host must not go on writing to a journal that has been deleted, where no other process looks. */
  #open(): Store {
    const inodeNow = (): number | undefined => statSync(this.#path, {throwIfNoEntry: false})?.ino;
    if (this.#store && inodeNow() === this.#inode) return this.#store;
    this.close();
    this.#store = new Store(openJournalFile(this.#path));
    this.#inode = inodeNow();
    return this.#store;
  }
}

/** An outcome that could not be stored is still given, and says so. */
export function unrecorded(outcome: Outcome, error: unknown): Outcome {
  return {...outcome, warnings: [...outcome.warnings, `The outcome was not recorded. ${messageOf(error)}`]};
}
