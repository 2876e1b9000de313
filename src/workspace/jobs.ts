import {setMaxListeners} from 'node:events';
import {BridgeError, messageOf} from '../base/errors.js';
import {USUAL_TEARDOWN_MS} from '../base/usual.js';
import {endRange} from '../process/ladder.js';
import type {System} from '../process/system.js';
import {findGit, outsideAnyRepository} from './find-git.js';
import {Git} from './git.js';

/** A pipe in the place of a `.gitignore` is enough to make git wait for ever. */
const LIMIT_MS = 10 * 60_000;
/** Each job needs descriptors for its git, and there may be hundreds of calls. */
const MOST_AT_ONCE = 24;

/** Runs work with git, one job after the other for each key, and can stop it. */
export class Jobs {
  readonly #system: System;
  readonly #last = new Map<string, Promise<unknown>>();
  readonly #stops = new Map<AbortController, string>();
  readonly #commands = new Set<Promise<unknown>>();

  constructor(system: System) {
    this.#system = system;
  }

  /** Rejects with a `BridgeError` alone. */
  start<T>(key: string, work: (git: Git) => Promise<T>, limitMs = LIMIT_MS): Promise<T> {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    this.#stops.set(stop, key);
    const attempt = (): Promise<T> =>
      this.#run(work, stop, limitMs).finally(() => {
        this.#stops.delete(stop);
        if (this.#last.get(key) === job) this.#last.delete(key);
      });
    const job: Promise<T> = Promise.resolve(this.#last.get(key)).then(attempt, attempt);
    this.#last.set(key, job);
    return job;
  }

  /** Without a key, all of them. Resolves when they have ended. */
  stop(key?: string, reason = 'it took too long'): Promise<unknown> {
    for (const [stop, itsKey] of this.#stops) if (key === undefined || key === itsKey) stop.abort(reason);
    return Promise.allSettled(key === undefined ? this.#last.values() : [this.#last.get(key)]);
  }

  async #run<T>(work: (git: Git) => Promise<T>, stop: AbortController, limitMs: number): Promise<T> {
    const {clock, platform} = this.#system;
    const [token, {signal}] = [this.#system.newToken(), stop];
    const callOff = clock.after(limitMs, () => stop.abort('it took too long'), {unref: true});
    let hasPrograms = false;
    const git = new Git({
      signal,
      program: findGit(),
      env: outsideAnyRepository(process.env),
      run: command => this.#inTurn(() => platform.run({...command, token, signal})),
      runToEnd: command => platform.run({...command, token, signal: AbortSignal.timeout(LIMIT_MS)}),
      expectPrograms() {
        hasPrograms = true;
        platform.guardian.watch({token, teardownMs: USUAL_TEARDOWN_MS});
      },
    });
    try {
      signal.throwIfAborted();
      return await work(git);
    } catch (error) {
      if (error instanceof BridgeError) throw error;
      throw new BridgeError('FILES_UNAVAILABLE', messageOf(signal.aborted ? signal.reason : error));
    } finally {
      callOff();
      // Also any git that ran beside the one that failed.
      stop.abort('it is over');
      if (hasPrograms) await this.#endRange(token);
      platform.rangeOf({token}).release();
    }
  }

  async #inTurn<T>(run: () => Promise<T>): Promise<T> {
    while (this.#commands.size >= MOST_AT_ONCE) await Promise.race(this.#commands);
    const running = run();
    const ended: Promise<unknown> = running.catch(() => {}).then(() => this.#commands.delete(ended));
    this.#commands.add(ended);
    return running;
  }

  async #endRange(token: string): Promise<void> {
    const {clock} = this.#system;
    const last = (await endRange({token}, {clock, from: clock.now(), ms: 1000}, this.#system)).at(-1);
    const pids = last?.type === 'range' ? last.survivors.map(({pid}) => pid) : [];
    if (pids.length > 0)
      throw new BridgeError('FILES_UNAVAILABLE', `a filter of git could not be ended (pid ${pids.join(', ')})`);
  }
}
