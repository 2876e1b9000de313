import {Arbiter, type Rules} from './arbiter.js';
import type {Fact} from './facts.js';
import type {Retry, StagePlan, StageResult, Standing} from './next.js';
import type {FileChange, Outcome, Verdict} from './outcome.js';
import {isUsageLimit} from './pause.js';
import {ProcessEnding} from './process-ending.js';
import type {StageName} from './stages.js';
import type {Transcript} from './transcript.js';

/** An attempt is a turn with the stages around it. A retry begins a new one. */
export type Attempt = {
  /** From 1. */
  number: number;
  /** From 1. A turn that an earlier call had completed is in none of this call's rounds, and has 0. */
  round: number;
  /** Those that its round has changed, once its work has gone on to be judged. */
  files?: FileChange[];
  provider: string;
  transcript: Transcript;
  /** False until the agent is spawned. An attempt that never launched is left out of the outcome's `attempts`. */
  hasLaunched: boolean;
  /** It resumes a session that came from another machine, or that may never have been saved. */
  hasDoubtfulSession: boolean;
};

/** All that is known of one stage. */
export class StageRecord {
  readonly name: StageName;
  readonly retry: Retry | undefined;
  readonly attempt: Attempt;
  readonly process = new ProcessEnding();
  /** When each thing happened, for the outcome's `timings`. */
  readonly times: Partial<Record<'spawned' | 'started' | 'verdict' | 'range', number>> = {};
  standing: Standing;
  /** Stands for the files that it judges, where those are known. */
  patch: string | undefined;
  refusal: StageResult['refusal'];
  readonly #rules: Rules;
  readonly #arbiter: Arbiter;

  constructor({name, retry}: StagePlan, attempt: Attempt, rules: Rules, before: StageRecord | undefined) {
    this.name = name;
    this.retry = retry;
    this.attempt = attempt;
    const isLanding = name === 'rebase' || before?.standing === 'landing';
    this.standing = isLanding ? 'landing' : 'working';
    this.patch = name === 'turn' ? undefined : before?.patch;
    this.#rules = rules;
    this.#arbiter = new Arbiter(rules);
  }

  add(fact: Fact): void {
    const {type, at} = fact;
    if (type === 'moved') this.standing = fact.isLanding ? 'landing' : fact.check ? 'checked' : 'working';
    if (type === 'landed') this.standing = 'landed';
    if (type === 'round' || type === 'reviewing') this.patch = fact.patch;
    if (type === 'rebased') this.patch = fact.tree;
    if (type === 'round') this.attempt.files = fact.files;
    if (type === 'fault' && isUsageLimit(fact) && !this.isOver) this.refusal = {freeAgent: fact.freeAgent};
    this.#arbiter.add(fact, this.attempt.transcript);
    this.process.add(fact);
    if (this.isOver) this.times.verdict ??= at;
    if (type === 'started') this.times.started ??= at;
    if (type === 'spawned') this.times.spawned = at;
    if (type === 'range' || type === 'kept') this.times.range = at;
  }

  get isOver(): boolean {
    return this.#arbiter.isOver;
  }

  get verdict(): Verdict | undefined {
    return this.#arbiter.verdict;
  }

  get details(): Partial<Outcome> {
    return this.#rules.details ?? {};
  }

  /** The verdict, with the last words of the stage's process. */
  explained(verdict: Verdict): Verdict {
    return this.#rules.explain?.(verdict, this.process) ?? this.process.explain(verdict);
  }

  /** None until it has a verdict. */
  get result(): StageResult | undefined {
    const {name, retry, verdict, standing, refusal} = this;
    const {transcript, hasDoubtfulSession, round} = this.attempt;
    const {sessionId, hasRunTool, shares} = transcript;
    if (!verdict) return undefined;
    const isMendable = this.#rules.isMendable?.(verdict) ?? false;
    const isInUntriedSession = hasDoubtfulSession && !shares.at(-1)?.hasWorked;
    return {name, retry, verdict, isMendable, sessionId, hasRunTool, isInUntriedSession, round, standing, refusal};
  }
}
