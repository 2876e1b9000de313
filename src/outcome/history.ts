import {stopBy} from './arbiter.js';
import {type Fact, unwrapped} from './facts.js';
import {agentsAfter, type Circumstances, choicesAfter, next, type Plan, type StagePlan} from './next.js';
import type {Usage, Verdict} from './outcome.js';
import {Ranges} from './ranges.js';
import {RULES} from './rules/index.js';
import {type Share, Spending, totalOf} from './spending.js';
import {type Attempt, StageRecord} from './stage-record.js';
import {isSetup} from './stages.js';
import {TaskRecord} from './task-record.js';
import {Transcript} from './transcript.js';

type Accepted = Extract<Fact, {type: 'accepted'}>;

/**
 * A call's facts, sorted into its stages. Its host, recovery, a replay and whoever follows it all read this to know where the
 * call stands. No I/O and no clock.
 */
export class History {
  readonly ranges = new Ranges();
  /** Oldest first. The last is `stage`. */
  readonly stages: StageRecord[] = [];
  stage: StageRecord;
  readonly task = new TaskRecord();
  /** The calls of its reviewers, by their numbers, each with the round that it judges. */
  readonly reviewers = new Map<number, {round: number; history: History}>();
  accepted: Omit<Accepted, 'type' | 'at'> = {id: '', provider: ''};
  spending = new Spending({});
  /** The id is another call's, and this one only waits for that. */
  isJoiner = false;
  /** Another process has gone on with the facts. */
  isRecovered = false;
  /** An agent has been given the task. */
  hasPrompted = false;
  /** When this very call first launched an agent for a turn. */
  launchedAt: number | undefined;
  lastAt = 0;
  /** The verdict of the first cancel or timer. */
  #stop: Verdict | undefined;
  #verdict: Verdict | undefined;
  #isSettled = false;

  constructor() {
    const attempt = {number: 1, round: 1, provider: '', hasLaunched: false, hasDoubtfulSession: false};
    this.stage = this.#open({name: 'turn'}, {...attempt, transcript: new Transcript()});
  }

  add(fact: Fact): void {
    if (fact.type === 'accepted') this.#accept(fact);
    if ((fact.type === 'stage' || fact.type === 'retry') && !this.#advance(fact)) return;
    const {type} = fact;
    const {attempt} = this.stage;
    if (type === 'reviewer') this.#reviewerOf(fact.number).add(fact.fact);
    attempt.transcript.add(fact);
    this.task.add(fact);
    this.stage.add(fact);
    this.ranges.add(unwrapped(fact));
    this.#stop ??= stopBy(fact, attempt.transcript);
    this.#isSettled ||= type === 'settled';
    this.isJoiner ||= type === 'joined';
    this.isRecovered ||= type === 'host-lost';
    this.lastAt = Math.max(this.lastAt, fact.at);
    const hasCompletedElsewhere = type === 'moved' && fact.hasCompleted === true;
    this.hasPrompted ||= hasCompletedElsewhere || (type === 'ask' && fact.action === 'start');
    const isLaunch = type === 'launch' && !fact.isCommand;
    if (isLaunch) this.launchedAt ??= fact.at;
    if (isLaunch && fact.mayBeUnsaved && attempt.number === 1) attempt.hasDoubtfulSession = true;
    attempt.hasLaunched ||= isLaunch || (hasCompletedElsewhere && fact.from === undefined);
    // A failed spawn is listed as an attempt, so that the caller sees why the fallback took over.
    attempt.hasLaunched ||= type === 'spawn-failed' && this.accepted.fallback !== undefined;
    if (type === 'moved') {
      attempt.hasDoubtfulSession = fact.resumes;
      attempt.round = hasCompletedElsewhere && fact.from !== undefined ? 0 : 1 + (fact.rounds?.length ?? 0);
    }
    this.#verdict ??= this.#finalVerdict;
  }

  get plan(): Plan {
    const {stages = ['turn'], landing = [], fallback = [], retries = 0, rounds, mayWait} = this.accepted;
    return {stages, landing, agents: [this.accepted, ...fallback], retries, rounds, mayWait};
  }

  get transcript(): Transcript {
    return this.stage.attempt.transcript;
  }

  /** Of all agents. */
  get usage(): Usage | undefined {
    return totalOf([...this.transcript.shares, ...this.#sharesOfReviewers].flatMap(share => share.usage ?? []));
  }

  get #sharesOfReviewers(): Share[] {
    return [...this.reviewers.values()].flatMap(({history}) => history.transcript.shares);
  }

  /** Who makes the present attempt. */
  get provider(): string {
    return this.stage.attempt.provider;
  }

  /** Whether the present stage is being torn down. A setup that has passed leads straight on, and has no teardown left. */
  get isDecided(): boolean {
    const {isOver, name} = this.stage;
    return isOver && !(isSetup(name) && !this.stage.verdict?.error);
  }

  /** What the verdicts so far allow to follow. Nothing while the present stage has none. */
  get choices(): StagePlan[] {
    return this.stage.verdict ? choicesAfter(this.plan, this.#done) : [];
  }

  /** The call's verdict, once no further stage can follow. It is written once. */
  get verdict(): Verdict | undefined {
    return this.#verdict;
  }

  get #finalVerdict(): Verdict | undefined {
    const {verdict} = this.stage;
    if (!verdict || this.choices.length === 0) return verdict;
    // A stop comes too late for a stage that is over, but not for one that is still due.
    if (!verdict.error) return this.#stop;
    return this.#isStopped ? verdict : undefined;
  }

  /** Whether a turn is under way, or may be the next thing. */
  get expectsTurn(): boolean {
    const {name, standing} = this.stage;
    if (!this.isDecided) return name === 'turn' || (isSetup(name) && standing !== 'landing');
    return !this.#isStopped && this.choices.some(({retry}) => retry);
  }

  next(time: Pick<Circumstances, 'msLeft' | 'jitter'>): ReturnType<typeof next> {
    if (!this.stage.verdict) return 'settle';
    const {spending, transcript, ranges} = this;
    const hasBudgetFor = {
      sameAgent: spending.allowsMore(transcript.shares, false),
      nextAgent: spending.allowsMore(transcript.shares, true),
    };
    const now = {...time, hasBudgetFor, isStopped: this.#isStopped, hasOpenRange: ranges.open.length > 0};
    return next(this.plan, this.#done, now);
  }

  get #done(): NonNullable<StageRecord['result']>[] {
    return this.stages.flatMap(({result}) => result ?? []);
  }

  get #isStopped(): boolean {
    return (this.#stop ?? this.#verdict) !== undefined || this.#isSettled;
  }

  /** The first stage begins here, so a call's waits for its admission are part of that. */
  #accept(accepted: Accepted): void {
    this.accepted = accepted;
    this.spending = new Spending(accepted, accepted.ownBudget, () => this.#sharesOfReviewers);
    const {attempt} = this.stage;
    const [name = 'turn'] = this.plan.stages;
    attempt.provider = accepted.provider;
    if (name === this.stages[0]?.name) return;
    this.stages.length = 0;
    this.#open({name}, attempt);
  }

  #reviewerOf(number: number): History {
    const reviewer = this.reviewers.get(number) ?? {round: this.stage.attempt.round, history: new History()};
    this.reviewers.set(number, reviewer);
    return reviewer.history;
  }

  /** Gives false, and changes nothing, if the verdicts allow no such stage. */
  #advance(fact: Extract<Fact, {type: 'stage' | 'retry'}>): boolean {
    const isMeant = ({name, retry}: StagePlan): boolean =>
      fact.type === 'stage'
        ? !retry && name === fact.name
        : !!retry && (retry.kind === 'handover') === (fact.isHandover === true);
    const choice = this.#isStopped ? undefined : this.choices.find(isMeant);
    if (choice) this.#open(choice, choice.retry ? this.#nextAttempt(choice) : this.stage.attempt);
    return choice !== undefined;
  }

  #nextAttempt(choice: StagePlan): Attempt {
    const last = this.stage.attempt;
    const agent = this.plan.agents[agentsAfter(this.plan, [...this.stages, choice]).present] ?? this.accepted;
    const transcript = new Transcript(last.transcript);
    if (choice.retry?.kind === 'handover') {
      this.spending.handOver(agent, transcript.shares.length - 1);
      transcript.sessionId = undefined;
    }
    // After a turn that had completed elsewhere, this is the first to try that session here.
    const isUntried =
      last.hasDoubtfulSession && !this.stages.some(({name, times}) => name === 'turn' && 'spawned' in times);
    const hasDoubtfulSession = isUntried && choice.retry?.resume !== undefined;
    const round = last.round + (choice.retry?.kind === 'mend' || choice.retry?.kind === 'repair' ? 1 : 0);
    return {
      number: last.number + 1,
      round,
      provider: agent.provider,
      transcript,
      hasLaunched: false,
      hasDoubtfulSession,
    };
  }

  #open(plan: StagePlan, attempt: Attempt): StageRecord {
    const rules = RULES[plan.name].create({
      hasSchema: () => this.accepted.hasSchema === true,
      hasSuccessor: () => agentsAfter(this.plan, this.stages).others.length > 0,
      overrun: () => this.spending.overrun(attempt.transcript.shares),
      hasFailedBefore: () =>
        stage.patch !== undefined &&
        this.stages.some(
          each => each !== stage && each.name === stage.name && each.patch === stage.patch && each.verdict?.error,
        ),
      failOn: () => this.accepted.failOn,
    });
    const stage: StageRecord = new StageRecord(plan, attempt, rules, this.stages.at(-1));
    this.stage = stage;
    this.stages.push(stage);
    return stage;
  }
}

export function historyOf(facts: Iterable<Fact>): History {
  const history = new History();
  for (const fact of facts) history.add(fact);
  return history;
}
