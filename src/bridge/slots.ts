import type {Slot} from '../call/surroundings.js';
import {Latch} from '../process/clock.js';

/** Lets a number of calls run at once, in the order in which they came. */
export class Slots {
  readonly #limit: number;
  readonly #running = new Set<Latch>();
  readonly #waiting = new Set<Latch>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  take(): Slot {
    const turn = new Latch();
    this.#waiting.add(turn);
    this.#grant();
    return {
      get isGranted() {
        return turn.isOpen;
      },
      granted: turn.opened,
      release: () => {
        this.#waiting.delete(turn);
        this.#running.delete(turn);
        this.#grant();
      },
    };
  }

  #grant(): void {
    for (const turn of this.#waiting) {
      if (this.#running.size >= this.#limit) return;
      this.#waiting.delete(turn);
      this.#running.add(turn);
      turn.open();
    }
  }
}
