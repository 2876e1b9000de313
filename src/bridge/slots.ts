import type {Slot} from '../call/surroundings.js';
import {Latch} from '../process/clock.js';

type Turn = Latch<string | undefined>;

/** Lets a number of calls run at once, in the order in which they came. A range that may still be alive keeps its place. */
export class Slots {
  readonly limit: number;
  readonly #running = new Set<Turn>();
  readonly #waiting = new Set<Turn>();
  #heldBy = new Set<string>();

  constructor(limit: number) {
    this.limit = limit;
  }

  take(): Slot {
    const turn: Turn = new Latch();
    this.#waiting.add(turn);
    this.#grant();
    return {
      isGranted: turn.isOpen,
      granted: turn.opened,
      release: heldBy => {
        this.#waiting.delete(turn);
        if (this.#running.delete(turn) && heldBy !== undefined) this.#heldBy.add(heldBy);
        this.#grant();
      },
    };
  }

  /** Takes the latest word on which calls hold a place with an unconfirmed range. Gives a reason if they hold all. */
  hold(ids: string[]): string | undefined {
    this.#heldBy = new Set(ids);
    this.#grant();
    return this.#refusal();
  }

  #grant(): void {
    const refusal = this.#refusal();
    for (const turn of this.#waiting) {
      if (!refusal && this.#running.size + this.#heldBy.size >= this.limit) return;
      this.#waiting.delete(turn);
      if (!refusal) this.#running.add(turn);
      turn.open(refusal);
    }
  }

  #refusal(): string | undefined {
    if (this.#heldBy.size < this.limit) return undefined;
    const ids = [...this.#heldBy].join(', ');
    return `Every place (maxConcurrent: ${this.limit}) is held by processes that could not be ended, of the calls ${ids}. "subagent-bridge show" names them; end them by hand.`;
  }
}
