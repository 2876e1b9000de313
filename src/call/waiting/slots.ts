import {Latch} from '../../base/clock.js';

/** Opens when the call has its place, or with the reason why there will be none. */
export type Ticket = Latch<string | undefined>;

/** Lets a number of calls run at once, in the order in which they came. A range that may still be alive keeps its place. */
export class Slots {
  readonly limit: number;
  readonly #running = new Set<Ticket>();
  readonly #waiting = new Set<Ticket>();
  #heldBy = new Set<string>();

  constructor(limit: number) {
    this.limit = limit;
  }

  take(): Ticket {
    const ticket: Ticket = new Latch();
    this.#waiting.add(ticket);
    this.#grant();
    return ticket;
  }

  /** Also gives up a place in the queue. With `heldBy`, the place stays taken: that call's range is not confirmed empty. */
  release(ticket: Ticket, heldBy?: string): void {
    this.#waiting.delete(ticket);
    if (this.#running.delete(ticket) && heldBy !== undefined) this.#heldBy.add(heldBy);
    this.#grant();
  }

  /** Takes the latest word on which calls hold a place with an unconfirmed range. Gives a reason if they hold all. */
  hold(ids: string[]): string | undefined {
    this.#heldBy = new Set(ids);
    this.#grant();
    return this.#refusal();
  }

  #grant(): void {
    const refusal = this.#refusal();
    for (const ticket of this.#waiting) {
      if (!refusal && this.#running.size + this.#heldBy.size >= this.limit) return;
      this.#waiting.delete(ticket);
      if (!refusal) this.#running.add(ticket);
      ticket.open(refusal);
    }
  }

  #refusal(): string | undefined {
    if (this.#heldBy.size < this.limit) return undefined;
    const ids = [...this.#heldBy].join(', ');
    return `Every place (maxConcurrent: ${this.limit}) is held by processes that could not be ended, of the calls ${ids}. "subagent-bridge show" names them; end them by hand.`;
  }
}
