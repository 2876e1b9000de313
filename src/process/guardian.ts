import type {Socket} from 'node:net';
import {type Clock, onceASecond} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import {gatherWrites} from '../base/gather.js';
import type {KnownRange} from './range.js';

export const GUARDED_PREFIX = 'SUBAGENT_BRIDGE_WARD_';
/** Calls that follow each other share one guardian. */
const LINGER_MS = 30_000;

/** What the guardian sees to if the host dies: a range to end or, with `stateDir`, the calls of the socket `token` to settle. */
export type Guarded = (KnownRange & {teardownMs: number}) | {token: string; stateDir: string};

/** What a dead host has left to its guardian. It died at `since`, on the clock of the process that asks. */
export type LeftBehind = {guarded: Guarded[]; since: number};

/**
 * A process that outlives the host, and cleans up after it. It blocks on a pipe that only the host holds open. Each line on
 * that is "<how many are left> <name> <JSON>", with no JSON for what is released.
 */
export class Guardian {
  readonly #startProcess: () => Socket;
  readonly #clock: Clock;
  readonly #replacing: (replace: () => unknown) => void;
  #pipe: Socket | undefined;
  #stopLingering: (() => void) | undefined;
  readonly #guarded = new Map<string, Guarded>();

  /** The pipe that `startProcess` gives has to close when the process ends. */
  constructor(startProcess: () => Socket, clock: Clock) {
    this.#startProcess = startProcess;
    this.#clock = clock;
    this.#replacing = onceASecond(clock);
  }

  /** Adds or updates what is guarded under a token. Gives the reason if there is no guardian to take it. */
  watch(guarded: Guarded): string | undefined {
    this.#stopLingering?.();
    this.#guarded.set(guarded.token, guarded);
    if (!this.#pipe) return this.#start();
    this.#tell(guarded.token);
    // The spawn follows at once.
    this.#pipe.uncork();
    return undefined;
  }

  release(token: string): void {
    if (!this.#guarded.delete(token)) return;
    if (this.#pipe) gatherWrites(this.#pipe);
    this.#tell(token);
    if (this.#guarded.size === 0)
      this.#stopLingering = this.#clock.after(LINGER_MS, () => this.dismiss(), {unref: true});
  }

  dismiss(): void {
    this.#stopLingering?.();
    const pipe = this.#pipe;
    this.#pipe = undefined;
    pipe?.end();
  }

  #tell(token: string): void {
    const guarded = this.#guarded.get(token);
    this.#pipe?.write(`${this.#guarded.size} ${GUARDED_PREFIX}${token} ${guarded ? JSON.stringify(guarded) : ''}\n`);
  }

  #replace(): void {
    this.#replacing(() => {
      if (!this.#pipe && this.#guarded.size > 0 && this.#start() !== undefined) this.#replace();
    });
  }

  #start(): string | undefined {
    try {
      const pipe = this.#startProcess();
      pipe.on('close', () => {
        if (this.#pipe !== pipe) return;
        this.#pipe = undefined;
        this.#replace();
      });
      this.#pipe = pipe;
      for (const token of this.#guarded.keys()) this.#tell(token);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}
