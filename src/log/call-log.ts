import {type Budget, shareOf} from '../base/budget.js';
import {type Clock, Latch, within} from '../base/clock.js';
import {CallFailure, messageOf} from '../base/errors.js';
import type {Fact, Untimed} from '../outcome/facts.js';
import {History} from '../outcome/history.js';

/** A call's one stream of facts. It stamps each, adds it to the history, and then shows it to the observers. */
export class CallLog {
  readonly history = new History();
  /** Opens when the present stage has its verdict, with the teardown budget that this started. */
  decided = new Latch<Budget>();
  /** Resolves when all that the running agent has written is handled. */
  catchUp: (() => Promise<void>) | undefined;
  /** Takes secrets out of each fact, before anyone sees it. */
  conceal: ((fact: Untimed) => Untimed) | undefined;
  readonly #clock: Clock;
  readonly #teardownMs: number;
  readonly #acceptedAt: number;
  /** Replaced, never changed, so that one may leave while a fact is shown. An emitter slows a flood of deltas. */
  #observers: ((fact: Fact) => void)[] = [];
  readonly #pending: Fact[] = [];
  #isSettled = false;

  constructor(clock: Clock, teardownMs: number, elapsedMs = 0) {
    this.#clock = clock;
    this.#teardownMs = teardownMs;
    this.#acceptedAt = clock.now() - elapsedMs;
  }

  get elapsedMs(): number {
    return this.#clock.now() - this.#acceptedAt;
  }

  /** The verdict's. With no verdict, as when a prepare command has succeeded, one that starts now. */
  get budget(): Budget {
    return this.decided.value ?? {clock: this.#clock, from: this.#clock.now(), ms: this.#teardownMs};
  }

  /** Observers are called in the order in which they came. Returns the way to stop. */
  observe(observer: (fact: Fact) => void): () => void {
    this.#observers = [...this.#observers, observer];
    return () => {
      this.#observers = this.#observers.filter(other => other !== observer);
    };
  }

  /** Never throws. If the fact gives the verdict, the teardown has `budget`. */
  readonly add = (untimed: Untimed, budget?: Budget): void => {
    if (this.#isSettled) return;
    this.#isSettled = untimed.type === 'settled';
    // A fact that an observer adds waits its turn, so that everyone sees one order.
    if (this.#pending.push(stamped(this.conceal?.(untimed) ?? untimed, Math.round(this.elapsedMs))) > 1) return;
    for (const fact of this.#pending) {
      try {
        this.history.add(fact);
      } catch (error) {
        // A third party's provider can report what cannot be read.
        if (!this.decided.isOpen) this.fail(error);
        continue;
      }
      if (this.history.isDecided) this.decided.open(budget ?? this.budget);
      else if (this.decided.isOpen) this.decided = new Latch();
      for (const observer of this.#observers) {
        try {
          observer(fact);
        } catch (error) {
          if (!this.decided.isOpen) this.fail(error);
        }
      }
    }
    // Setting the length would free the array's storage, for each delta anew.
    while (this.#pending.pop());
  };

  /** Ends the stage with what was thrown. A bug of ours that comes after the verdict is a warning. */
  fail(error: unknown): void {
    if (error instanceof CallFailure) {
      const {code, message, reason} = error;
      this.add(code === 'CANCELLED' ? {type: 'cancel', message, reason} : {type: 'fault', code, message, reason});
      return;
    }
    const message = `The bridge failed: ${messageOf(error)}`;
    this.add(
      this.decided.isOpen
        ? {type: 'caveat', message}
        : {type: 'fault', code: 'TURN_FAILED', reason: 'internal', message},
    );
  }

  /**
   * For timers: what the agent has already written goes first. If `judge` then ends the turn, that wait was teardown, and so
   * was the time by which the timer is late.
   */
  async addAfterCatchingUp(judge: () => Untimed[], lateMs = 0): Promise<void> {
    const whole = this.budget;
    const budget = {...whole, from: whole.from - Math.min(Math.max(lateMs, 0), shareOf(whole, 'lateTimer'))};
    if (this.catchUp && !this.decided.isOpen) await within(this.#clock, shareOf(budget, 'catchUp'), this.catchUp());
    for (const fact of judge()) this.add(fact, budget);
  }
}

/** The two facts of a delta are spelt out, because a spread over facts of every shape is slow. */
function stamped(fact: Untimed, at: number): Fact {
  if (fact.type === 'text') return {at, type: 'text', text: fact.text};
  return fact.type === 'frame-in' ? {at, type: 'frame-in', frame: fact.frame} : {at, ...fact};
}
