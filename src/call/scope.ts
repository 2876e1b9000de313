import type {CallLog} from '../log/call-log.js';
import type {Spec} from '../request/spec.js';
import type {Untimed} from '../settlement/facts.js';
import {afterTurns, type Budget, leftOf} from '../time/budget.js';
import {Latch} from '../time/clock.js';
import type {LocalCall} from './local-call.js';

/** A release keeps to its budget by itself. One that does not is left behind this many turns of the event loop later. */
const OVERRUN_TURNS = 64;

/**
 * One stage of a call. `next()` runs the steps after it, and never rejects. `next(scope.child())` also releases what they
 * acquired before it returns. To end the call, a step throws a `CallFailure`. Any other throw is a bug, and ends it too.
 */
export type Step = (scope: Scope, next: (child?: Scope) => Promise<void>) => Promise<void>;

/** Owns what a call, or one part of it, acquires. */
export class Scope {
  readonly call: LocalCall;
  /** The call's own, or what a retry has made of it. */
  readonly spec: Spec;
  readonly log: CallLog;
  /** Opens with the verdict of the attempt in which this scope was made. */
  readonly decided: Latch<Budget>;
  readonly #releases: ((budget: Budget) => unknown)[] = [];
  /** The outermost scope goes on after a verdict, so that a call which is cancelled at once is still recorded. */
  readonly #isChild: boolean;
  #isClosed = false;

  constructor(call: LocalCall, childSpec?: Spec) {
    this.call = call;
    this.spec = childSpec ?? call.task.spec;
    this.log = call.log;
    this.decided = call.log.decided;
    this.#isChild = childSpec !== undefined;
  }

  child(spec = this.spec): Scope {
    return new Scope(this.call, spec);
  }

  /** Never throws. A closed scope is silent, so that a late word of one agent does not reach the next attempt. */
  readonly note = (fact: Untimed): void => {
    if (!this.#isClosed) this.log.add(fact);
  };

  /** The value of `work`, or `undefined` as soon as there is a verdict. */
  until<T>(work: Promise<T>): Promise<T | undefined> {
    return this.decided.unless(work);
  }

  /** Waits for `ms`, or for the verdict if that comes first. */
  async sleep(ms: number): Promise<void> {
    const over = new Latch();
    const callOff = this.call.system.clock.after(ms, () => over.open());
    await this.until(over.opened);
    callOff();
  }

  defer(release: (budget: Budget) => unknown): void {
    this.#releases.push(release);
  }

  /** Runs the steps, each inside the one before. Never rejects. */
  async run([step, ...rest]: readonly Step[]): Promise<void> {
    if (!step || (this.#isChild && this.decided.isOpen)) return;
    try {
      await step(this, async child => {
        await (child ?? this).run(rest);
        await child?.close();
      });
    } catch (error) {
      this.log.fail(error);
    }
  }

  /** Runs every release, the last one first, and all within one budget. Never rejects. */
  async close(): Promise<void> {
    const {budget} = this.log;
    for (let release = this.#releases.pop(); release; release = this.#releases.pop()) {
      try {
        const releasing = release(budget);
        if (releasing instanceof Promise) await unlessOverrun(budget, releasing);
      } catch (error) {
        this.log.fail(error);
      }
    }
    this.#isClosed = true;
  }
}

async function unlessOverrun(budget: Budget, work: Promise<unknown>): Promise<void> {
  const overrun = new Latch();
  let callOff = budget.clock.after(leftOf(budget), () => {
    callOff = afterTurns(budget.clock, OVERRUN_TURNS, 0, () => overrun.open());
  });
  await overrun.unless(work).finally(() => callOff());
}
