import type {Rules} from '../arbiter.js';
import type {AnswerCheck, Fact} from '../facts.js';
import type {Outcome, Verdict} from '../outcome.js';
import {OwnRetries} from '../retry.js';
import {agentGone, COMPLETED, failure, invalidOutput, keptRetrying, overBudget, spawnFailed} from '../verdicts.js';
import type {Context} from './context.js';

/** An agent's turn. An exit gives no verdict: only `gone` does, once all of the agent's output has been read. */
export class TurnRules implements Rules {
  readonly #context: Context;
  readonly #ownRetries = new OwnRetries();
  /** A verdict that the provider is not sure of. It counts if the agent goes, or says no more for a while. */
  #provisional: Verdict | undefined;
  #validation: AnswerCheck | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  judge(fact: Fact, isOver: boolean): Verdict | undefined {
    if (isOver) {
      if (fact.type === 'checked') this.#validation ??= fact;
      if (fact.type === 'settled') this.#validation ??= {problem: 'it was never checked'};
      return undefined;
    }
    const hasRetriedEnough = this.#ownRetries.add(fact);
    switch (fact.type) {
      case 'completed':
      case 'failed': {
        const verdict = fact.type === 'failed' ? failure(fact) : COMPLETED;
        if (!fact.provisional) return verdict;
        this.#provisional = verdict;
        return undefined;
      }
      case 'patience-over':
        return this.#provisional;
      case 'gone':
        return this.#provisional ?? agentGone(fact);
      case 'spawn-failed':
        return spawnFailed(fact);
      case 'retrying':
        return hasRetriedEnough && this.#context.hasSuccessor() ? keptRetrying(fact) : undefined;
      case 'usage': {
        const overrun = this.#context.overrun();
        return overrun === undefined ? undefined : overBudget(overrun);
      }
      case 'moved':
        return fact.hasCompleted ? COMPLETED : undefined;
      default:
        return undefined;
    }
  }

  /** Under a schema, a completed turn counts only once its answer has been held against that. */
  confirm(verdict: Verdict): Verdict | undefined {
    if (verdict.error || !this.#context.hasSchema()) return verdict;
    if (!this.#validation) return undefined;
    return this.#validation.problem === undefined ? verdict : invalidOutput(this.#validation.problem);
  }

  get details(): Partial<Outcome> {
    return this.#validation && 'value' in this.#validation ? {structured: this.#validation.value} : {};
  }
}
