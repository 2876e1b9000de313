import {type Clock, Latch} from './clock.js';

/** The `teardownMs` of one attempt, which began at `from`. All that follows its verdict has to fit into it. */
export type Budget = {clock: Clock; from: number; ms: number};

/** The most that each wait may take of a budget. SIGKILL has whatever is left. */
const SHARES = {
  /** For a deadline whose timer was late. A host that was frozen keeps the rest. */
  lateTimer: 0.4,
  /** For the frames that the agent wrote before a timer fired. */
  catchUp: 0.1,
  /** For one read of the process table that must not hold up the ladder. */
  glance: 0.05,
  /** For each of the interrupt, the closed input and SIGTERM. */
  rung: 0.2,
  /** For all of the above together. It leaves room for a scan before SIGKILL, which is promised by 70%. */
  beforeKill: 0.6,
  /** For a provider to put away the agent's files, after the ladder. */
  tidyUp: 0.05,
  /** For the schema's check, which runs beside the ladder. */
  check: 0.5,
  /** For the journal to take the verdict, or an admission that the verdict overtook. That too runs beside the ladder. */
  journal: 0.5,
  /** For the ladder and then the second snapshot. The rest is for storing the outcome. */
  snapshot: 0.95,
};

/** Node's timers also run out while the host is frozen or starved, so a last wait is a chain of short ones. */
const TICK_MS = 4;
const LEAST_TICKS = 4;

export function shareOf({ms}: Pick<Budget, 'ms'>, wait: keyof typeof SHARES): number {
  return ms * SHARES[wait];
}

export function leftOf({clock, from, ms}: Budget): number {
  return from + ms - clock.now();
}

/** Runs `action` once `ticks` short timers have fired, one after the other, and `end` has come. Gives the way to call it off. */
export function afterTicks(clock: Clock, ticks: number, end: number, action: () => void): () => void {
  let callOff: () => void;
  const wait = (left: number): void => {
    callOff =
      left > 0 ? clock.after(TICK_MS, () => wait(left - 1)) : clock.after(Math.max(1, end - clock.now()), action);
  };
  wait(ticks);
  return () => callOff();
}

/** The value of `work`, or `undefined` once the budget is used up. A host that was frozen still gets a few ticks for it. */
export async function withinTicks<T>(budget: Budget, work: Promise<T>): Promise<T | undefined> {
  const over = new Latch();
  const callOff = afterTicks(budget.clock, LEAST_TICKS, budget.from + budget.ms, () => over.open());
  return over.unless(work).finally(callOff);
}
