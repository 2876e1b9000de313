// A write that meets a lock is sent again by its host. If the host dies first, the journal's process has the only copy.
import type {Writer} from '../journal/store.js';
import {PassingFailure} from '../settlement/errors.js';
import {type Clock, sleep} from '../time/clock.js';
import {PROBE_MS} from './socket.js';

/** A host that lives has long sent the write again by then, or given it up. */
const KEEP_MS = 60_000;
const RETRY_MS = 20;

/** Stands between a host and its store. A call's latest write holds all that its earlier ones did, so only that is kept. */
export class LastWrites {
  /** The store's, and `goodbye`, by which a host that lives on says that it answers for its own writes. */
  readonly methods: object;
  readonly #clock: Clock;
  readonly #refused = new Map<string, {write(): unknown; stopKeeping(): void}>();

  constructor(store: object, clock: Clock) {
    this.#clock = clock;
    const ask = (method: string, args: unknown[]): unknown => {
      if (method === 'goodbye') return this.#forget(...this.#refused.keys());
      const write = (): unknown => Reflect.get(store, method).apply(store, args);
      return method === 'append' || method === 'settle' ? this.#try(method, (args[0] as Writer).id, write) : write();
    };
    this.methods = new Proxy(store, {
      get:
        (_, method: string) =>
        (...args: unknown[]) =>
          ask(method, args),
    });
  }

  /** For when the host has gone. It gives up when recovery stops waiting, or the call could be given two outcomes. */
  async store(): Promise<void> {
    const end = this.#clock.now() + PROBE_MS;
    while (this.#refused.size > 0 && this.#clock.now() < end) {
      try {
        for (const {write} of [...this.#refused.values()]) write();
      } catch {
        await sleep(this.#clock, RETRY_MS);
      }
    }
  }

  #try(method: 'append' | 'settle', id: string, write: () => unknown): unknown {
    const key = `${method} ${id}`;
    this.#forget(`append ${id}`, key);
    try {
      return write();
    } catch (error) {
      if (error instanceof PassingFailure)
        this.#refused.set(key, {
          write: () => this.#try(method, id, write),
          stopKeeping: this.#clock.after(KEEP_MS, () => this.#forget(key), {unref: true}),
        });
      throw error;
    }
  }

  #forget(...keys: string[]): void {
    for (const key of keys) {
      this.#refused.get(key)?.stopKeeping();
      this.#refused.delete(key);
    }
  }
}
