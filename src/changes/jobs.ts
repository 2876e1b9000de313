import type {Platform} from '../process/platform.js';
import {BridgeError, messageOf} from '../settlement/errors.js';
import type {Clock} from '../time/clock.js';
import {Git} from './git.js';

/** A pipe in the place of a `.gitignore` is enough to make git wait for ever. */
const LIMIT_MS = 10 * 60_000;

/** Runs work with git, one piece after the other for each key, and can stop it. */
export class Jobs {
  readonly #run: Platform['run'];
  readonly #clock: Clock;
  readonly #last = new Map<string, Promise<unknown>>();
  readonly #stops = new Map<AbortController, string>();

  constructor(run: Platform['run'], clock: Clock) {
    this.#run = run;
    this.#clock = clock;
  }

  /** Rejects with a `BridgeError` alone. */
  start<T>(key: string, work: (git: Git) => Promise<T>, limitMs = LIMIT_MS): Promise<T> {
    const stop = new AbortController();
    this.#stops.set(stop, key);
    const attempt = async (): Promise<T> => {
      const callOff = this.#clock.after(limitMs, () => stop.abort(), {unref: true});
      try {
        stop.signal.throwIfAborted();
        return await work(Git.onPath(this.#run, stop.signal));
      } catch (error) {
        if (error instanceof BridgeError) throw error;
        throw new BridgeError('FILES_UNAVAILABLE', stop.signal.aborted ? 'it took too long' : messageOf(error));
      } finally {
        callOff();
        // Also any git that ran beside the one that failed.
        stop.abort();
        this.#stops.delete(stop);
        if (this.#last.get(key) === job) this.#last.delete(key);
      }
    };
    const job: Promise<T> = Promise.resolve(this.#last.get(key)).then(attempt, attempt);
    this.#last.set(key, job);
    return job;
  }

  /** Without a key, all of them. */
  stop(key?: string): void {
    for (const [stop, itsKey] of this.#stops) if (key === undefined || key === itsKey) stop.abort();
  }
}
