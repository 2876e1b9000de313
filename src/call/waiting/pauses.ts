import {type Clock, Latch, withStop} from '../../base/clock.js';
import {type Pause, type PauseChange, pauseAfter} from '../../outcome/pause.js';
import type {StoredCalls} from '../../registry/stored-calls.js';

/** The calls of one bridge share a look at the journal for this long. */
const FRESH_MS = 200;

/** A bridge's view of the agents' pauses. Those that it cannot store hold for its own calls. No method rejects. */
export class Pauses {
  readonly #calls: StoredCalls | undefined;
  readonly #clock: Clock;
  readonly #unstored = new Map<string, Pause | undefined>();
  readonly #known = new Map<string, {at: number; pause: Promise<Pause | undefined>}>();
  #changed = new Latch();

  constructor(calls: StoredCalls | undefined, clock: Clock) {
    this.#calls = calls;
    this.#clock = clock;
  }

  look(agent: string): Promise<Pause | undefined> {
    const known = this.#known.get(agent);
    return known && this.#clock.now() - known.at < FRESH_MS ? known.pause : this.#know(agent, () => this.#read(agent));
  }

  change(agent: string, change: PauseChange): Promise<Pause | undefined> {
    const pause = this.#know(agent, before => this.#write(agent, change, before));
    if (change.type !== 'test') {
      this.#changed.open();
      this.#changed = new Latch();
    }
    return pause;
  }

  /** Ends early if a call of this bridge changes a pause, or with `stop`. */
  async wait(forMs: number, stop: Latch<unknown>): Promise<void> {
    await withStop(this.#clock, {forMs}, over => {
      void this.#changed.unless(over.opened).then(() => over.open());
      return stop.unless(over.opened).finally(() => over.open());
    });
  }

  /** One after the other, so that no look overtakes a change. */
  #know(agent: string, find: (before: Pause | undefined) => Promise<Pause | undefined>): Promise<Pause | undefined> {
    const pause = Promise.resolve(this.#known.get(agent)?.pause).then(find);
    this.#known.set(agent, {at: this.#clock.now(), pause});
    return pause;
  }

  async #read(agent: string): Promise<Pause | undefined> {
    const calls = this.#calls;
    if (!calls || this.#unstored.get(agent)) return this.#unstored.get(agent);
    const pause = await calls.store.pause(agent).catch(() => undefined);
    // This settles a tester whose host has died.
    const state = pause?.tester && (await calls.get(pause.tester.call).catch(() => undefined));
    const isGone = pause?.tester && !(state && 'state' in state);
    return isGone && pause.tester ? this.#write(agent, {type: 'left', by: pause.tester}, pause) : pause;
  }

  async #write(agent: string, change: PauseChange, before: Pause | undefined): Promise<Pause | undefined> {
    try {
      if (this.#calls && !this.#unstored.get(agent)) return await this.#calls.store.changePause(agent, change);
    } catch {
      // The call's own record warns of a journal that fails.
    }
    return this.#unstored.set(agent, pauseAfter(before, change, this.#clock.date())).get(agent);
  }
}
