// Time that passes only when nothing else is left to do.
import {setImmediate as nextTurn} from 'node:timers/promises';
import type {Clock} from '../../src/base/clock.js';

const EPOCH = Date.UTC(2030, 0);

type Timer = {at: number; action: () => void};

export class Time implements Clock {
  /** While a machine sleeps, only its date goes on. */
  sleptMs = 0;
  #now = 0;
  /** The next to fire is last. */
  readonly #timers: Timer[] = [];

  now(): number {
    return this.#now;
  }

  date(): number {
    return EPOCH + this.sleptMs + Math.floor(this.#now);
  }

  after(ms: number, action: () => void): () => void {
    const timer = {at: this.#now + Math.max(0, ms), action};
    this.#timers.splice(this.#timers.findLastIndex(({at}) => at > timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** Lets time pass until `work` is done, but not beyond `limit`. Gives whether it is done. */
  async runUntil(work: Promise<unknown>, limit: number): Promise<boolean> {
    let isDone = false;
    void work.finally(() => {
      isDone = true;
    });
    for (;;) {
      do await nextTurn();
      while (process.getActiveResourcesInfo().includes('Immediate'));
      const next = this.#timers.at(-1);
      if (isDone || !next || next.at > limit) return isDone;
      // As in Node, the timers of one millisecond all fire before a pipe is read.
      const end = Math.ceil(next.at);
      for (let timer: Timer | undefined = next; timer && timer.at <= end; timer = this.#timers.at(-1)) {
        this.#timers.pop();
        this.#now = timer.at;
        timer.action();
        await new Promise(process.nextTick);
      }
    }
  }
}
