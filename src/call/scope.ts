import type {CallLog} from '../log/call-log.js';
import type {Spec} from '../request/spec.js';
import type {Untimed} from '../settlement/facts.js';
import {afterTicks, type Budget, leftOf, shareOf} from '../time/budget.js';
import {Latch, withStop} from '../time/clock.js';
import type {LocalCall} from './local-call.js';

/** A release keeps to its budget by itself. This much more is for a host that was frozen, and then one is left behind. */
const OVERRUN_TICKS = 64;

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
  /** The log opens it when the arbiter has a verdict for this scope's attempt, and the teardown budget starts then. */
  readonly decided: Latch<Budget>;
  readonly #releases: ((budget: Budget) => unknown)[] = [];
  /** A child starts no step after the verdict. The call's own scope does, so that a call cancelled at once is recorded. */
  readonly #parent: Scope | undefined;
  #isClosed = false;

  constructor(call: LocalCall, parent?: Scope, spec = call.task.spec) {
    this.call = call;
    this.spec = spec;
    this.log = call.log;
    this.decided = call.log.decided;
    this.#parent = parent;
  }

  child(spec = this.spec): Scope {
    return new Scope(this.call, this, spec);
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
    await withStop(this.call.system.clock, {forMs: ms}, over => this.until(over.opened));
  }

  defer(release: (budget: Budget) => unknown): void {
    this.#releases.push(release);
  }

  /** Runs the steps, each inside the one before. Never rejects. */
  async run([step, ...rest]: readonly Step[]): Promise<void> {
    if (!step || (this.#parent && this.decided.isOpen)) return;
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
  const {clock} = budget;
  let callOff = clock.after(Math.max(leftOf(budget), shareOf(budget, 'beforeKill')), () => {
    callOff = afterTicks(clock, OVERRUN_TICKS, clock.now() + shareOf(budget, 'rung'), () => overrun.open());
  });
  await overrun.unless(work).finally(() => callOff());
}
