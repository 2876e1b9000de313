import {afterTicks, type Budget, leftOf, shareOf} from '../base/budget.js';
import {Latch, withStop} from '../base/clock.js';
import type {CallLog} from '../log/call-log.js';
import type {Untimed} from '../outcome/facts.js';
import type {Spec} from '../request/spec.js';
import type {LocalCall} from './local-call.js';

/**
 * Each release keeps to the budget by itself, so only a bug makes one overrun. The scope then waits for this many timers of 4 ms,
 * which a host that was merely frozen needs to catch up, and goes on without that release.
 */
const OVERRUN_TICKS = 64;

/** Owns what a call, or one stage of it, acquires. Work waits through `until` and `sleep`, which a verdict ends. */
export class Scope {
  readonly call: LocalCall;
  /** The call's own, or what a retry has made of it. */
  readonly spec: Spec;
  readonly log: CallLog;
  /** Opens with the first verdict after this scope was made, but for that of a setup that has passed. The teardown budget starts then. */
  readonly decided: Latch<Budget>;
  readonly #releases: ((budget: Budget) => unknown)[] = [];
  #isClosed = false;

  constructor(call: LocalCall, spec = call.spec) {
    this.call = call;
    this.spec = spec;
    this.log = call.log;
    this.decided = call.log.decided;
  }

  /** Never throws. A closed scope is silent, so that a late word of one agent does not reach the next stage. */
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

  /**
   * Runs each piece of work in turn, until there is a verdict. Never rejects: to fail the stage, work throws a `CallFailure`,
   * and any other throw is a bug that fails it too.
   */
  async run(...work: ((scope: Scope) => unknown)[]): Promise<void> {
    try {
      for (const each of work) if (!this.decided.isOpen) await each(this);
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

/** For work that needs a scope of its own: all that it acquires is released when this returns. Never rejects. */
export async function inScope(call: LocalCall, spec: Spec, ...work: ((scope: Scope) => unknown)[]): Promise<void> {
  const scope = new Scope(call, spec);
  await scope.run(...work);
  await scope.close();
}

async function unlessOverrun(budget: Budget, work: Promise<unknown>): Promise<void> {
  const overrun = new Latch();
  const {clock} = budget;
  let callOff = clock.after(Math.max(leftOf(budget), shareOf(budget, 'beforeKill')), () => {
    callOff = afterTicks(clock, OVERRUN_TICKS, clock.now() + shareOf(budget, 'rung'), () => overrun.open());
  });
  await overrun.unless(work).finally(() => callOff());
}
