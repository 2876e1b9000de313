import {statSync} from 'node:fs';
import type {Budget} from '../base/budget.js';
import type {Latch} from '../base/clock.js';
import type {Invocation} from '../process/platform.js';
import type {System} from '../process/system.js';
import {Agent, type LaunchPlan, type Owner} from './agent.js';

/** A started agent, lent for one turn. The turn cannot tell where it came from. */
export type AgentLease = {
  agent: Agent;
  /** Ends the agent's range within the budget, and tells the owner what became of it. */
  release(budget: Budget): Promise<void>;
  /** In a session: resolves when the agent has said its last words of a completed turn. */
  pause?(budget: Budget): Promise<void>;
  /** After `pause`, in place of `release`. Gives false if the agent cannot be kept after all. */
  keep?(): boolean;
};

export type LeaseRequest = {
  plan: LaunchPlan;
  invocation: Invocation;
  owner: Owner;
  /** Opens when the agent is no longer wanted. */
  stop: Latch<unknown>;
  /** For an agent that is started only now. */
  traceEnv?: Invocation['env'];
  /** What may help if such an agent fails to start. */
  hint?: string;
  /** The session to resume may never have been saved. */
  mayBeUnsaved?: boolean;
  /** Resolves when the journal has been told of the agent's range, so that it is found after a crash. */
  recorded(): Promise<void>;
};

/** Starts an agent for this turn. Gives none if that fails or is no longer wanted, which the owner is told. */
export async function coldLease(request: LeaseRequest, system: System): Promise<AgentLease | undefined> {
  const {plan, invocation, owner, stop, traceEnv, hint, mayBeUnsaved} = request;
  const token = system.newToken();
  owner.note({
    type: 'launch',
    token,
    resume: plan.setup.resume,
    ...(hint && {hint}),
    ...(mayBeUnsaved && {mayBeUnsaved}),
  });
  await request.recorded();
  const env = {...invocation.env, ...traceEnv};
  const agent = await Agent.launch(plan, {...invocation, env, token}, system, owner, stop);
  return agent && {agent, release: budget => agent.end(budget)};
}

/** Equal only if an agent started for one plan is exactly what the other would start, in the very same folder. */
export function keyOf({setup, teardownMs}: LaunchPlan, invocation: Invocation): string | undefined {
  try {
    const {ino, birthtimeMs} = statSync(setup.cwd);
    return JSON.stringify([setup, teardownMs, invocation, ino, birthtimeMs]);
  } catch {
    return undefined;
  }
}
