import {type Clock, Latch} from '../process/clock.js';
import {Arbiter} from '../settlement/arbiter.js';
import type {Fact, Untimed} from '../settlement/facts.js';

/** A call's one stream of facts: it stamps each, folds it, and then shows it to the observers. */
export class CallLog {
  readonly arbiter = new Arbiter();
  /** Opens when the turn has its verdict. A retry puts a new one in its place. */
  decided = new Latch();
  /** When the teardown budget began: at the verdict, or at the timer that led to it. */
  stoppingSince = Number.POSITIVE_INFINITY;
  readonly #clock: Clock;
  readonly #acceptedAt: number;
  #observers: ((fact: Fact) => void)[] = [];
  readonly #pending: Fact[] = [];
  #isSettled = false;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#acceptedAt = clock.now();
  }

  get elapsedMs(): number {
    return this.#clock.now() - this.#acceptedAt;
  }

  /** Returns the way to stop observing. */
  observe(observer: (fact: Fact) => void): () => void {
    this.#observers = [...this.#observers, observer];
    return () => {
      this.#observers = this.#observers.filter(other => other !== observer);
    };
  }

  readonly add = (untimed: Untimed): void => {
    if (this.#isSettled) return;
    this.#isSettled = untimed.type === 'settled';
    // A fact that an observer adds waits its turn, so that everyone sees one order.
    if (this.#pending.push(stamped(untimed, Math.round(this.elapsedMs))) > 1) return;
    try {
      for (const fact of this.#pending) {
        this.arbiter.add(fact);
        if (this.decided.isOpen && !this.arbiter.isDecided) {
          this.decided = new Latch();
          this.stoppingSince = Number.POSITIVE_INFINITY;
        }
        if (!this.decided.isOpen && this.arbiter.isDecided) {
          this.stoppingSince = this.#clock.now();
          this.decided.open();
        }
        for (const observer of this.#observers) observer(fact);
      }
    } finally {
      // Setting the length would free the array's storage, for each delta anew.
      while (this.#pending.pop());
    }
  };
}

/** The two facts of a delta are spelt out, because a spread over facts of every shape is slow. */
function stamped(fact: Untimed, at: number): Fact {
  if (fact.type === 'text') return {at, type: 'text', text: fact.text};
  return fact.type === 'frame-in' ? {at, type: 'frame-in', frame: fact.frame} : {at, ...fact};
}
