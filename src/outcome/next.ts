// Which stage follows those that are done. Pure.
import type {Candidate} from './facts.js';
import type {Verdict} from './outcome.js';
import {isUsageLimit} from './pause.js';
import {backoffAfter, cannotServe, mayBeOfSession, resumptionAfter} from './retry.js';
import type {StageName} from './stages.js';

/** A landing's own turns: for a conflict, or for a check or a review that fails on the branch's tip. */
const REPAIR_TURNS = 2;
const SAME_AGENT: Retry['kind'][] = ['again', 'mend', 'repair', 'after-limit'];

/** What a call was accepted with. Each of the `agents` has all of the `retries`. Without `rounds`, a further round takes one of those. */
export type Plan = {
  stages: StageName[];
  landing: StageName[];
  agents: Candidate[];
  retries: number;
  rounds?: number;
  mayWait?: boolean;
};

/**
 * How a further turn begins. `again`: the same agent, in the session `resume` if it can. `mend` and `repair`: the same, with what a
 * later stage has found, before the landing or in it. `handover`: the `agent` at that place in the plan. Two are none of the
 * `retries`: `without-session`, since a doubtful session did not resume, and `after-limit`, once a usage limit is waited out.
 */
export type Retry = {
  kind: 'again' | 'mend' | 'repair' | 'handover' | 'without-session' | 'after-limit';
  resume?: string;
  agent?: number;
  /** The agent that hands over is only paused, so it may take over again. */
  isForPause?: boolean;
};

export type StagePlan = {name: StageName; retry?: Retry};

export type Standing = 'working' | 'checked' | 'landing' | 'landed';

export type StageResult = StagePlan & {
  verdict: Verdict;
  /** A stage after the turn has found a fault in the work that the agent may mend. */
  isMendable: boolean;
  /** These tell where the agent stood when the stage ended. */
  sessionId: string | undefined;
  hasRunTool: boolean;
  /** Its session came from another machine or may be unsaved, and it has done nothing in that yet. Only the first turn here can be in one. */
  isInUntriedSession: boolean;
  /** Its agent was not started, since that is paused. */
  refusal: {freeAgent?: number} | undefined;
  /** From 1. It is 0 for a turn that an earlier call had completed. */
  round: number;
  /** How far the work had come by the stage's end. A check counts here only if it passed in an earlier call. */
  standing: Standing;
};

/** What the verdicts alone do not tell. */
export type Circumstances = {
  /** A cancel or a timer has come, or the call has its verdict. */
  isStopped: boolean;
  hasOpenRange: boolean;
  hasBudgetFor: {sameAgent: boolean; nextAgent: boolean};
  msLeft: number;
  /** From 0 to 1. */
  jitter: number;
};

/**
 * It comes to 'settle' after a bounded number of turns: a stage that completes leads only further down the plan, and one that
 * fails uses up a round, a retry or an agent. The one free retry, without a doubtful session, can follow only the first turn here.
 * A landing goes round for as long as others move the branch, and a turn for as long as a usage limit holds. Timers end both.
 */
export function next(
  plan: Plan,
  done: readonly StageResult[],
  now: Circumstances,
): (StagePlan & {backoffMs: number}) | 'settle' {
  if (now.isStopped || now.hasOpenRange) return 'settle';
  for (const choice of choicesAfter(plan, done)) {
    const {retry} = choice;
    if (!retry) return {...choice, backoffMs: 0};
    const isHandover = retry.kind === 'handover';
    const failedTurns = ofPresentAgent(done).filter(({name, verdict}) => name === 'turn' && verdict.error).length;
    // Only the agent's own failure may pass with time. A usage limit has its own pause.
    const backsOff = !isHandover && retry.kind !== 'after-limit' && done.at(-1)?.name === 'turn';
    const backoffMs = backsOff ? backoffAfter(failedTurns, now.jitter) : 0;
    // The failure itself says more than a timeout in the backoff would.
    const fits = isHandover ? now.hasBudgetFor.nextAgent : now.hasBudgetFor.sameAgent && backoffMs < now.msLeft;
    if (fits) return {...choice, backoffMs};
  }
  return 'settle';
}

/** What the verdicts allow to follow, the best first. */
export function choicesAfter(plan: Plan, done: readonly StageResult[]): StagePlan[] {
  const last = done.at(-1);
  if (!last?.verdict.error) {
    const name = last ? stageAfter(plan, last) : plan.stages[0];
    return name ? [{name}] : [];
  }
  if (last.name !== 'turn' && !last.isMendable) return [];
  return retriesAfter(plan, done, last).map(retry => ({name: 'turn', retry}));
}

function stageAfter({stages, landing}: Plan, {name, standing}: StageResult): StageName | undefined {
  if (standing === 'landed') return undefined;
  // A turn is no part of a landing, so the first stage of that follows it, as it follows a branch that could not be moved.
  if (standing === 'landing') return landing[landing.indexOf(name) + 1] ?? landing[0];
  const later = stages.slice(stages.indexOf(name) + 1);
  return later.find(each => each !== 'check' || standing !== 'checked') ?? landing[0];
}

function retriesAfter(plan: Plan, done: readonly StageResult[], last: StageResult): Retry[] {
  const isOwnFailure = last.name === 'turn';
  if (isOwnFailure && last.isInUntriedSession && mayBeOfSession(last.verdict)) return [{kind: 'without-session'}];
  const {
    present,
    others: [successor],
  } = agentsAfter(plan, done);
  const agent = plan.agents[present];
  const ofLimit = isOwnFailure && plan.mayWait && retriesAfterLimit(last, agent?.canResume === true);
  if (ofLimit) return ofLimit;
  const wasRetry = ofPresentAgent(done).some(({retry}) => retry && SAME_AGENT.includes(retry.kind));
  const kind = isOwnFailure ? 'again' : last.standing === 'landing' ? 'repair' : 'mend';
  const again = hasTurnLeft(kind, plan, done, last) && resumptionAfter(last, agent?.canResume === true, wasRetry);
  return [
    ...(again ? [{kind, ...again} as const] : []),
    ...(isOwnFailure && successor !== undefined && cannotServe(last.verdict, wasRetry)
      ? [{kind: 'handover', agent: successor} as const]
      : []),
  ];
}

/** A turn that has met the limit is always followed by another, whose wait decides between this agent, a free one and none. */
function retriesAfterLimit(
  {verdict: {error}, refusal, retry, sessionId, hasRunTool}: StageResult,
  canResume: boolean,
): Retry[] | undefined {
  if (refusal)
    return refusal.freeAgent === undefined ? [] : [{kind: 'handover', agent: refusal.freeAgent, isForPause: true}];
  if (isUsageLimit(error)) return [{kind: 'after-limit', resume: canResume ? sessionId : undefined}];
  // An agent need not save a session in which its model has never answered.
  const wasNotSaved =
    error?.code === 'SESSION_NOT_FOUND' && retry?.kind === 'after-limit' && retry.resume && !hasRunTool;
  return wasNotSaved ? [{kind: 'after-limit'}] : undefined;
}

function hasTurnLeft(
  kind: Retry['kind'],
  {retries, rounds}: Plan,
  done: readonly StageResult[],
  last: StageResult,
): boolean {
  if (kind === 'repair') return done.filter(({retry}) => retry?.kind === 'repair').length < REPAIR_TURNS;
  if (kind === 'mend' && (rounds !== undefined || last.round === 0)) return last.round < (rounds ?? 1);
  const takesRetry = ({retry, round}: StageResult): boolean =>
    retry?.kind === 'again' || (retry?.kind === 'mend' && rounds === undefined && round > 1);
  return ofPresentAgent(done).filter(takesRetry).length < retries;
}

/** By their places in the plan: the agent that is at work, and those that could still take over. */
export function agentsAfter({agents}: Plan, stages: readonly StagePlan[]): {present: number; others: number[]} {
  let present = 0;
  const failed = new Set<number>();
  for (const {retry} of stages) {
    if (retry?.agent === undefined) continue;
    if (!retry.isForPause) failed.add(present);
    present = retry.agent;
  }
  return {present, others: [...agents.keys()].filter(place => place !== present && !failed.has(place))};
}

function ofPresentAgent(done: readonly StageResult[]): readonly StageResult[] {
  const handover = done.findLastIndex(({retry}) => retry?.kind === 'handover');
  return done.slice(Math.max(0, handover));
}
