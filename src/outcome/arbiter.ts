import type {Fact} from './facts.js';
import type {Outcome, Verdict} from './outcome.js';
import type {ProcessEnding} from './process-ending.js';
import {cancelled, failure, timedOut} from './verdicts.js';

/** What ends one kind of stage by itself. `rules/` has one for each kind. */
export type Rules = {
  /** Sees the stage's facts but for a cancel, a timer and a fault, also when it `isOver`. Gives the verdict that this fact calls for, if any. */
  judge(fact: Fact, isOver: boolean): Verdict | undefined;
  /** For an ending that is a verdict only after a further look, such as an answer under a schema. Gives nothing until then. */
  confirm?(verdict: Verdict): Verdict | undefined;
  /** Whether a further turn of the agent may mend this failure of a stage after the turn. */
  isMendable?(verdict: Verdict): boolean;
  /** Adds to a failure what its process said last, which is known only after the verdict. */
  explain?(verdict: Verdict, process: ProcessEnding): Verdict;
  /** What the stage adds to the outcome. */
  readonly details?: Partial<Outcome>;
};

/**
 * Judges one stage, with no I/O and no clock. The first fact that ends the stage decides, and once `verdict` has a value, nothing
 * changes it. A cancel, a timer and a fault end every kind of stage whatever its rules, so the call's deadline is sure to.
 */
export class Arbiter {
  readonly #rules: Rules;
  #first: Verdict | undefined;

  constructor(rules: Rules) {
    this.#rules = rules;
  }

  /** `work` says what the stage was doing, for the message of a timeout. */
  add(fact: Fact, work: {doing: string}): void {
    const interruption = fact.type === 'fault' ? failure(fact) : stopBy(fact, work);
    const verdict = interruption ?? this.#rules.judge(fact, this.isOver);
    this.#first ??= verdict;
  }

  /** From here on the stage's processes are ended, even if its verdict is still to be confirmed. */
  get isOver(): boolean {
    return this.#first !== undefined;
  }

  get verdict(): Verdict | undefined {
    return this.#first && this.#rules.confirm ? this.#rules.confirm(this.#first) : this.#first;
  }
}

/** The verdict of a fact that ends not only its stage but the call. */
export function stopBy(fact: Fact, work: {doing: string}): Verdict | undefined {
  if (fact.type === 'cancel') return cancelled(fact);
  return fact.type === 'timer' ? timedOut(fact, work.doing) : undefined;
}
