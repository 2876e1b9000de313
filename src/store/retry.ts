// Work on a state directory is tried again only here: by `whileLocked` while somebody waits, and then by `FailedWrites`.

import {type Clock, sleep} from '../base/clock.js';
import {PassingFailure} from '../base/errors.js';

const MAX_BACKOFF_MS = 40;
const LATER_MS = 500;
const KEEP_MS = 600_000;

/** Tries `work` again while it meets a lock or another `PassingFailure`, and `mayWait` allows. */
export async function whileLocked<T>(work: () => T | Promise<T>, clock: Clock, mayWait: () => boolean): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof PassingFailure) || !mayWait()) throw error;
      // The clock's last digits keep contenders from meeting again.
      await sleep(clock, Math.min(2 ** tries, MAX_BACKOFF_MS) * (0.5 + (clock.now() % 1)));
    }
  }
}

/**
 * Writes that have failed, each kept until it succeeds or expires. A write must be safe to repeat, and hold all that the
 * earlier ones under its key did. A host and its journal's process each keep their own, since either may be killed.
 */
export class FailedWrites {
  readonly #clock: Clock;
  readonly #kept = new Map<unknown, {write(): unknown; expiresAt: number}>();
  #nextRetry: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  keep(key: unknown, write: () => unknown): void {
    this.#dropExpired();
    this.#kept.set(key, {write, expiresAt: this.#clock.now() + KEEP_MS});
  }

  /** Keeps the write, and tries it twice a second. That does not keep this process alive. */
  retryLater(key: unknown, write: () => unknown): void {
    this.keep(key, write);
    const retry = async (): Promise<void> => {
      await this.retry(0);
      this.#nextRetry = this.#kept.size > 0 ? this.#clock.after(LATER_MS, retry, {unref: true}) : undefined;
    };
    this.#nextRetry ??= this.#clock.after(LATER_MS, retry, {unref: true});
  }

  /** By default, all of them. */
  drop(keys: Iterable<unknown> = this.#kept.keys()): void {
    for (const key of keys) this.#kept.delete(key);
  }

  /** Tries each write, and waits out a lock for `lockMs`. One that fails stays, whatever the cause: a full disk may be cleared. */
  async retry(lockMs: number): Promise<void> {
    this.#dropExpired();
    const end = this.#clock.now() + lockMs;
    const tries = [...this.#kept].map(async ([key, kept]) => {
      await whileLocked(kept.write, this.#clock, () => this.#clock.now() < end);
      if (this.#kept.get(key) === kept) this.#kept.delete(key);
    });
    await Promise.allSettled(tries);
  }

  #dropExpired(): void {
    for (const [key, {expiresAt}] of this.#kept) if (expiresAt <= this.#clock.now()) this.#kept.delete(key);
  }
}
