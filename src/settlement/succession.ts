import type {Candidate, Fact} from './facts.js';
import type {Verdict} from './outcome.js';
import {cannotServe, mayBeOfSession, retryAfter} from './retry.js';
import type {Transcript} from './transcript.js';

/** What may follow a failed attempt: one more of the same agent, or else the next agent. At least one is there. With `isFree`, it is none of the request's `retries`. */
export type NextAttempt = {again?: {resume?: string}; successor?: Candidate; isFree?: boolean};

/** Who makes a call's attempts. Each agent has all of the call's retries. */
export class Succession {
  /** Whether there can be more than one attempt. */
  readonly hasSeveral: boolean;
  agent: Candidate;
  /** The present attempt resumes a session from another machine. If that fails, another follows without it. */
  hasMovedSession = false;
  readonly #waiting: Candidate[];
  readonly #retries: number;
  #retried = 0;

  constructor({provider, canResume, retries = 0, fallback = []}: Omit<Fact & {type: 'accepted'}, 'type' | 'at'>) {
    this.agent = {provider, canResume};
    this.#waiting = [...fallback];
    this.#retries = retries;
    this.hasSeveral = retries > 0 || fallback.length > 0;
  }

  get hasSuccessor(): boolean {
    return this.#waiting.length > 0;
  }

  after(verdict: Verdict, {sessionId, hasRunTool, shares}: Transcript): NextAttempt | undefined {
    if (this.hasMovedSession && !shares.at(-1)?.hasWorked && mayBeOfSession(verdict)) return {again: {}, isFree: true};
    const wasRetry = this.#retried > 0;
    const past = {sessionId, hasRunTool, canResume: this.agent.canResume === true};
    const again = this.#retried < this.#retries ? retryAfter(verdict, past, wasRetry) : undefined;
    const successor = cannotServe(verdict, wasRetry) ? this.#waiting[0] : undefined;
    return again || successor ? {again, successor} : undefined;
  }

  advance(isHandover: boolean, isFree = false): void {
    this.#retried = isHandover ? 0 : this.#retried + (isFree ? 0 : 1);
    this.hasMovedSession = false;
    if (isHandover) this.agent = this.#waiting.shift() ?? this.agent;
  }
}
