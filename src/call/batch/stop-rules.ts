// When a batch starts no further task.
import type {ErrorCode, Outcome, OutcomeError, Usage} from '../../outcome/outcome.js';
import {tokensIn} from '../../outcome/spending.js';

/** Every task would meet these. */
const SHARED: ErrorCode[] = ['AUTH_FAILED', 'SPAWN_FAILED', 'UNSUPPORTED', 'SANDBOX_UNAVAILABLE'];

/** A reviewer's failure counts too. */
export function sharedFailureIn(error: OutcomeError | undefined): OutcomeError | undefined {
  return error && (SHARED.includes(error.code) ? error : sharedFailureIn(error.cause));
}

export class StopRules {
  readonly #totalTokens: number;
  #spent = 0;
  #reason: string | undefined;

  constructor(totalTokens = Number.POSITIVE_INFINITY) {
    this.#totalTokens = totalTokens;
  }

  add({id, ok, error, usage, timings}: Outcome): void {
    const shared = sharedFailureIn(error);
    this.#spent += tokensIn(usage);
    if (shared) this.#reason ??= `the call ${id} has failed with ${shared.code}, as all would`;
    if (ok && timings.turnMs !== undefined && !usage && Number.isFinite(this.#totalTokens))
      this.#reason ??= `the call ${id} gave no token count, so the batch's budget cannot be kept`;
  }

  /** `running` is what the calls that are under way have used so far. */
  reason(running: (Usage | undefined)[]): string | undefined {
    const spent = running.reduce((sum, usage) => sum + tokensIn(usage), this.#spent);
    if (spent >= this.#totalTokens) this.#reason ??= `the batch has used ${spent} of its ${this.#totalTokens} tokens`;
    return this.#reason;
  }
}
