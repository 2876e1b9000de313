import {CheckRun} from './check-run.js';
import type {Check, Fact} from './facts.js';
import type {AttemptReport, Ending, Outcome, Verdict} from './outcome.js';
import {Ranges} from './ranges.js';
import {OwnRetries} from './retry.js';
import {type Allowance, Spending} from './spending.js';
import {type NextAttempt, Succession} from './succession.js';
import {Transcript} from './transcript.js';
import {
  agentGone,
  blankTurn,
  cancelled,
  failure,
  hostLost,
  invalidOutput,
  keptRetrying,
  NO_ANSWER,
  ofWaitAlone,
  overBudget,
  timedOut,
  UNCHECKED,
  withHint,
  withLastWords,
} from './verdicts.js';

/** All that is known of one attempt. A retry begins a new one. */
class Attempt {
  verdict: Verdict | undefined;
  /** A verdict that the provider is not sure of. It counts if the agent goes, or says no more for a while. */
  provisional: Verdict | undefined;
  checkRun: CheckRun | undefined;
  /** One that never got past its backoff or the queue is not listed. */
  isLaunched = false;
  readonly transcript: Transcript;
  readonly ownRetries = new OwnRetries();
  /** When each thing happened, for `timings`. */
  readonly times: Partial<Record<'spawned' | 'started' | 'verdict' | 'range', number>> = {};

  constructor(earlier?: Attempt) {
    this.transcript = new Transcript(earlier?.transcript);
  }
}

/**
 * Facts in, one outcome out; no I/O and no clock. Two authorities decide: the first verdict on the
 * agent's turn, and the latest scan of each range (a started program and all its descendants). Neither stands in for the other.
 */
export class Arbiter {
  readonly ranges = new Ranges();
  #attempt = new Attempt();
  readonly #earlier: AttemptReport[] = [];
  #id = '';
  #validation: Check | 'due' | undefined;
  #hasCheckCommand = false;
  #succession = new Succession({id: '', provider: ''});
  #spending = new Spending({});
  /** The first release's outcomes do not say who made an attempt. */
  #namesProviders = false;
  /** A cancel or a timer has come, or the call has settled, so no further attempt may follow. */
  #isStopped = false;
  /** It has no range to end, and so no teardown that could fail. */
  #isJoiner = false;
  #totalMs = 0;

  add(fact: Fact): void {
    if (fact.type === 'retry' && !this.#beginNextAttempt(fact.isHandover === true)) return;
    const attempt = this.#attempt;
    const {type, at} = fact;
    this.#isStopped ||= type === 'cancel' || type === 'timer' || type === 'settled';
    this.#isJoiner ||= type === 'joined';
    attempt.isLaunched ||= type === 'launch' && fact.prepare === undefined;
    // A missing program is the end of that agent's turn in a fallback too.
    attempt.isLaunched ||= type === 'spawn-failed' && this.#namesProviders;
    attempt.transcript.add(fact);
    // A cancel or a timer comes too late for a turn that is over, but not for a check that is still to run.
    if (this.#owesCheckCommand && (type === 'cancel' || type === 'timer')) attempt.verdict = undefined;
    if (type === 'checking' && this.awaitsCheckCommand)
      [attempt.verdict, attempt.checkRun] = [undefined, new CheckRun(fact)];
    const ofCheck = attempt.checkRun?.add(fact, attempt.verdict === undefined);
    attempt.verdict ??= ofCheck ?? this.#judge(fact);
    if (attempt.verdict) attempt.times.verdict ??= at;
    if (type === 'started') attempt.times.started ??= at;
    if ((type === 'spawned' || type === 'range') && !attempt.checkRun) attempt.times[type] = at;
    this.#totalMs = Math.max(this.#totalMs, at);
    if (type === 'accepted') this.#accept(fact);
    if (type === 'moved') this.#succession.hasMovedSession = fact.resumes;
    if (type === 'checked' && this.awaitsValidation) this.#validation = fact;
    this.ranges.add(fact);
  }

  get transcript(): Transcript {
    return this.#attempt.transcript;
  }

  /** Whether the turn is over, even if its answer is still to be checked. Once it is, only a retry reopens it. */
  get isDecided(): boolean {
    return this.#attempt.verdict !== undefined;
  }

  /** The agent has completed, but under a schema that is no verdict until the answer is checked. */
  get awaitsValidation(): boolean {
    return this.#attempt.verdict?.turn === 'completed' && this.#validation === 'due';
  }

  /** The agent has completed with a valid answer, and the request's `check` is to run. */
  get awaitsCheckCommand(): boolean {
    return this.#owesCheckCommand && !this.awaitsValidation;
  }

  get isChecking(): boolean {
    return this.#attempt.checkRun !== undefined;
  }

  get #owesCheckCommand(): boolean {
    const {verdict, checkRun} = this.#attempt;
    const isInvalid = typeof this.#validation === 'object' && this.#validation.problem !== undefined;
    return this.#hasCheckCommand && verdict?.turn === 'completed' && !checkRun && !isInvalid;
  }

  /** The turn's verdict. Once there is one, no fact of that attempt changes it. */
  get verdict(): Verdict | undefined {
    if (this.awaitsValidation || this.#owesCheckCommand) return undefined;
    const problem = typeof this.#validation === 'object' ? this.#validation.problem : undefined;
    return problem === undefined ? this.#attempt.verdict : invalidOutput(problem);
  }

  /** From 1. */
  get attempt(): number {
    return this.#earlier.length + 1;
  }

  /** Who makes the present attempt. */
  get provider(): string {
    return this.#succession.agent.provider;
  }

  /** What this verdict allows to follow, if anything. */
  get retry(): NextAttempt | undefined {
    const {verdict} = this.#attempt;
    return verdict && !this.#isStopped ? this.#succession.after(verdict, this.transcript) : undefined;
  }

  /** What of that may begin now: nothing beside processes of this attempt, or with no budget left. */
  get retryNow(): NextAttempt | undefined {
    const {again, successor} = (this.ranges.open.length === 0 && this.retry) || {};
    const {shares} = this.transcript;
    if (again && this.#spending.allowsMore(shares, false)) return {again, successor};
    return successor && this.#spending.allowsMore(shares, true) ? {successor} : undefined;
  }

  get budgetLeft(): Allowance {
    return this.#spending.left(this.transcript.shares);
  }

  get outcome(): Outcome {
    const last = this.#attempt.isLaunched ? [this.#attemptReport()] : [];
    const attempts = this.#succession.hasSeveral && {attempts: [...this.#earlier, ...last]};
    const structured = typeof this.#validation === 'object' &&
      'value' in this.#validation && {structured: this.#validation.value};
    const {spawned, started, verdict, range} = this.#attempt.times;
    const {details, isBlank, lacksAnswer} = this.transcript;
    const {checkRun} = this.#attempt;
    if (isBlank && this.verdict?.turn === 'completed') details.warnings.push(blankTurn(this.ranges.lastLines));
    if (lacksAnswer && this.verdict?.turn === 'completed') details.warnings.push(NO_ANSWER);
    details.warnings.push(...this.#spending.doubts(this.transcript.shares));
    return {
      id: this.#id,
      provider: this.provider,
      ...this.#ending(),
      ...details,
      ...structured,
      ...(checkRun && {check: {...checkRun.report}}),
      ...attempts,
      timings: {
        totalMs: this.#totalMs,
        ...span('startupMs', spawned, started),
        ...span('turnMs', started, verdict),
        ...span('teardownMs', verdict, range),
      },
    };
  }

  #accept(accepted: Extract<Fact, {type: 'accepted'}>): void {
    this.#id = accepted.id;
    this.#succession = new Succession(accepted);
    this.#spending = new Spending(accepted, accepted.ownBudget);
    this.#namesProviders = accepted.fallback !== undefined;
    this.#hasCheckCommand = accepted.hasCheck === true;
    if (accepted.hasSchema) this.#validation ??= 'due';
  }

  #beginNextAttempt(isHandover: boolean): boolean {
    const {retry} = this;
    if (!retry?.[isHandover ? 'successor' : 'again']) return false;
    this.#earlier.push(this.#attemptReport());
    this.#attempt = new Attempt(this.#attempt);
    this.#succession.advance(isHandover, retry.isFree);
    this.#validation &&= 'due';
    if (!isHandover) return true;
    this.#spending.handOver(this.#succession.agent, this.transcript.shares.length - 1);
    this.transcript.sessionId = undefined;
    return true;
  }

  #attemptReport(): AttemptReport {
    const {sessionId, shares} = this.transcript;
    const usage = shares.at(-1)?.usage;
    const who = this.#namesProviders && {provider: this.provider};
    return {...who, ...this.#finalVerdict(), ...(sessionId !== undefined && {sessionId}), ...(usage && {usage})};
  }

  /** The verdict that this fact gives, if any. An exit gives none: only `gone` does, once the output is read. */
  #judge(fact: Fact): Verdict | undefined {
    if (this.#succession.hasSuccessor && this.#attempt.ownRetries.add(fact) && fact.type === 'retrying')
      return keptRetrying(fact);
    switch (fact.type) {
      case 'usage': {
        const overrun = this.#spending.overrun(this.transcript.shares);
        return overrun === undefined ? undefined : overBudget(overrun);
      }
      case 'completed':
      case 'failed': {
        const verdict: Verdict = fact.type === 'failed' ? failure(fact) : {turn: 'completed'};
        if (!fact.provisional) return verdict;
        this.#attempt.provisional = verdict;
        return undefined;
      }
      // The agent has said no more since its provisional verdict.
      case 'patience-over':
        return this.#attempt.provisional;
      case 'gone':
        return this.#attempt.provisional ?? agentGone(fact);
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
    const {range, ...report} = this.ranges.report;
    if (range !== 'empty') {
      const cause = verdict.error && {cause: verdict.error};
      const error = {code: 'TEARDOWN_FAILED', message: this.ranges.diagnosis, ...cause} as const;
      return {kind: 'teardown-failure', ok: false, turn: verdict.turn, error, process: {range, ...report}};
    }
    if (verdict.turn === 'completed') return {kind: 'result', ok: true, ...verdict, process: {range, ...report}};
    const process = {range: this.#isJoiner ? ('unobservable' as const) : range, ...report};
    if (verdict.turn === 'timed-out') return {kind: 'timeout', ok: false, ...verdict, process};
    return {kind: 'result', ok: false, ...verdict, process};
  }

  #finalVerdict(): Verdict {
    if (this.awaitsValidation) return invalidOutput('it was never checked');
    if (this.awaitsCheckCommand && this.ranges.open.length > 0) return UNCHECKED;
    if (this.#isJoiner && this.verdict) return ofWaitAlone(this.verdict);
    // A living host always reaches a verdict, so facts without one are those of a host that died.
    const {lastWords, lastLinesOfCheck, hint} = this.ranges;
    return withLastWords(
      withHint(this.verdict ?? hostLost(this.transcript.doing), hint),
      this.isChecking ? lastLinesOfCheck : lastWords,
    );
  }
}

function span(name: string, from?: number, to?: number): Record<string, number> {
  return from === undefined || to === undefined || to < from ? {} : {[name]: to - from};
}

export function fold(facts: Iterable<Fact>): Arbiter {
  const arbiter = new Arbiter();
  for (const fact of facts) arbiter.add(fact);
  return arbiter;
}
