import {Aftermath} from './aftermath.js';
import type {Check, Fact} from './facts.js';
import type {AttemptReport, Ending, Outcome, ProcessReport, Verdict} from './outcome.js';
import {retryAfter} from './retry.js';
import {Timings} from './timings.js';
import {Transcript} from './transcript.js';
import {
  agentGone,
  blankTurn,
  cancelled,
  failure,
  hostLost,
  invalidOutput,
  timedOut,
  withLastWords,
} from './verdicts.js';

/**
 * Facts in, one outcome out; no I/O and no clock. Two authorities decide: the first verdict on the
 * turn, and the last word on each range. Neither stands in for the other.
 */
export class Arbiter {
  readonly transcript = new Transcript();
  readonly #aftermath = new Aftermath();
  readonly #timings = new Timings();
  #call = {id: '', provider: ''};
  #verdict: Verdict | undefined;
  #check: Check | 'due' | undefined;
  #provisional: Verdict | undefined;
  #allowed = {retries: 0, canResume: false};
  /** The caller or the deadline has spoken, so no further attempt may follow. */
  #isStopped = false;
  /** An attempt that never got past its backoff or the queue is not listed. */
  #isLaunched = false;
  readonly #earlier: AttemptReport[] = [];

  add(fact: Fact): void {
    if (fact.type === 'retry' && !this.#reopen()) return;
    this.#isStopped ||= fact.type === 'cancel' || fact.type === 'timer' || fact.type === 'settled';
    this.#isLaunched ||= fact.type === 'launch' && fact.prepare === undefined;
    const verdict = this.#verdict ? undefined : this.#judge(fact);
    this.#verdict ??= verdict;
    this.#timings.add(fact, verdict !== undefined);
    if (fact.type === 'accepted') this.#accept(fact);
    if (fact.type === 'checked' && this.awaitsCheck) this.#check = fact;
    this.transcript.add(fact);
    this.#aftermath.add(fact);
  }

  /** Whether the turn is over. Once it is, only a retry reopens it. */
  get isDecided(): boolean {
    return this.#verdict !== undefined;
  }

  /** The agent has completed, but under a schema that is no verdict until the answer is checked. */
  get awaitsCheck(): boolean {
    return this.#verdict?.turn === 'completed' && this.#check === 'due';
  }

  /** The turn's verdict. Once there is one, no fact of that attempt changes it. */
  get verdict(): Verdict | undefined {
    if (this.awaitsCheck) return undefined;
    const problem = typeof this.#check === 'object' ? this.#check.problem : undefined;
    return problem === undefined ? this.#verdict : invalidOutput(problem);
  }

  /** From 1. */
  get attempt(): number {
    return this.#earlier.length + 1;
  }

  /** How the next attempt would begin, if this verdict allows one. */
  get retry(): {resume?: string} | undefined {
    const {retries, canResume} = this.#allowed;
    if (!this.#verdict || this.#isStopped || this.#earlier.length >= retries) return undefined;
    const {sessionId, hasRunTool} = this.transcript;
    return retryAfter(this.#verdict, {sessionId, hasRunTool, canResume}, this.#earlier.length > 0);
  }

  get process(): ProcessReport {
    return this.#aftermath.report;
  }

  get outcome(): Outcome {
    const last = this.#isLaunched ? [this.#attemptReport()] : [];
    const attempts = this.#allowed.retries > 0 && {attempts: [...this.#earlier, ...last]};
    const structured = typeof this.#check === 'object' && 'value' in this.#check && {structured: this.#check.value};
    const {details, isBlank} = this.transcript;
    if (isBlank && this.verdict?.turn === 'completed') details.warnings.push(blankTurn(this.#aftermath.lastLines));
    return {
      ...this.#call,
      ...this.#ending(),
      ...details,
      ...structured,
      ...attempts,
      timings: this.#timings.report,
    };
  }

  #accept({id, provider, hasSchema, retries = 0, canResume = false}: Extract<Fact, {type: 'accepted'}>): void {
    this.#call = {id, provider};
    this.#allowed = {retries, canResume};
    if (hasSchema) this.#check ??= 'due';
  }

  #reopen(): boolean {
    if (!this.retry) return false;
    this.#earlier.push(this.#attemptReport());
    this.#isLaunched = false;
    this.#verdict = undefined;
    this.#provisional = undefined;
    return true;
  }

  #attemptReport(): AttemptReport {
    const {sessionId, attemptUsage: usage} = this.transcript;
    return {...this.#finalVerdict(), ...(sessionId !== undefined && {sessionId}), ...(usage && {usage})};
  }

  /** The verdict that this fact gives, if any. An exit gives none: only `gone` does, once the output is read. */
  #judge(fact: Fact): Verdict | undefined {
    switch (fact.type) {
      case 'completed':
      case 'failed': {
        const verdict: Verdict = fact.type === 'failed' ? failure(fact) : {turn: 'completed'};
        if (!fact.provisional) return verdict;
        this.#provisional = verdict;
        return undefined;
      }
      case 'patience-over':
        return this.#provisional;
      case 'gone':
        return this.#provisional ?? agentGone(fact);
      case 'fault':
        return failure(fact);
      case 'spawn-failed':
        return failure({code: 'SPAWN_FAILED', message: fact.message});
      case 'cancel':
        return cancelled(fact);
      case 'timer':
        return timedOut(fact, this.transcript.doing);
      default:
        return undefined;
    }
  }

  #ending(): Ending {
    const verdict = this.#finalVerdict();
    const {range, ...report} = this.#aftermath.report;
    if (range !== 'empty') {
      const cause = verdict.error && {cause: verdict.error};
      const error = {code: 'TEARDOWN_FAILED', message: this.#aftermath.diagnosis, ...cause} as const;
      return {kind: 'teardown-failure', ok: false, turn: verdict.turn, error, process: {range, ...report}};
    }
    const process = {range, ...report};
    if (verdict.turn === 'timed-out') return {kind: 'timeout', ok: false, ...verdict, process};
    if (verdict.turn === 'completed') return {kind: 'result', ok: true, ...verdict, process};
    return {kind: 'result', ok: false, ...verdict, process};
  }

  #finalVerdict(): Verdict {
    if (this.awaitsCheck) return invalidOutput('it was never checked');
    // A living host always reaches a verdict, so facts without one are those of a host that died.
    return withLastWords(this.verdict ?? hostLost(this.transcript.doing), this.#aftermath.lastWords);
  }
}

export function fold(facts: Iterable<Fact>): Arbiter {
  const arbiter = new Arbiter();
  for (const fact of facts) arbiter.add(fact);
  return arbiter;
}
