// Which stage follows those that are done. Pure.
import type {Candidate} from './facts.js';
import type {Verdict} from './outcome.js';
import {backoffAfter, cannotServe, mayBeOfSession, resumptionAfter} from './retry.js';
import type {StageName} from './stages.js';

/** What a call was accepted with. Each of the `agents` has all of the `retries`. */
export type Plan = {stages: StageName[]; agents: Candidate[]; retries: number};

/**
 * How a further turn begins. `again`: the same agent, in the session `resume` if it can. `handover`: the next agent.
 * `without-session`: the same agent, since a session from another machine did not resume; that is none of the `retries`.
 */
export type Retry = {kind: 'again' | 'handover' | 'without-session'; resume?: string};

export type StagePlan = {name: StageName; retry?: Retry};

export type StageResult = StagePlan & {
  verdict: Verdict;
  /** A stage after the turn has found a fault in the work that the agent may mend. */
  isMendable: boolean;
  /** These tell where the agent stood when the stage ended. */
  sessionId: string | undefined;
  hasRunTool: boolean;
  /** Its session came from another machine, and it has done nothing in that yet. Only the first turn here can be in one. */
  isInUntriedSession: boolean;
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
 * It comes to 'settle' after a bounded number of stages: a stage that completes leads only further down the plan, and one that
 * fails uses up a retry or an agent. The one free retry, without a moved session, can follow only the first turn here.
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
    // Only the agent's own failure may pass with time.
    const backoffMs = !isHandover && done.at(-1)?.name === 'turn' ? backoffAfter(failedTurns, now.jitter) : 0;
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
    const name = plan.stages[last ? plan.stages.indexOf(last.name) + 1 : 0];
    return name ? [{name}] : [];
  }
  if (last.name !== 'turn' && !last.isMendable) return [];
  return retriesAfter(plan, done, last).map(retry => ({name: 'turn', retry}));
}

function retriesAfter({agents, retries}: Plan, done: readonly StageResult[], last: StageResult): Retry[] {
  const isOwnFailure = last.name === 'turn';
  if (isOwnFailure && last.isInUntriedSession && mayBeOfSession(last.verdict)) return [{kind: 'without-session'}];
  const [agent, successor] = agents.slice(handoversIn(done));
  const retried = ofPresentAgent(done).filter(({retry}) => retry?.kind === 'again').length;
  const again = retried < retries && resumptionAfter(last, agent?.canResume === true, retried > 0);
  return [
    ...(again ? [{kind: 'again', ...again} as const] : []),
    ...(isOwnFailure && successor && cannotServe(last.verdict, retried > 0) ? [{kind: 'handover'} as const] : []),
  ];
}

/** That is also the place, in the plan's `agents`, of the agent that is at work. */
export function handoversIn(stages: readonly StagePlan[]): number {
  return stages.filter(({retry}) => retry?.kind === 'handover').length;
}

function ofPresentAgent(done: readonly StageResult[]): readonly StageResult[] {
  const handover = done.findLastIndex(({retry}) => retry?.kind === 'handover');
  return done.slice(Math.max(0, handover));
}
