import type {Latch} from '../process/clock.js';
import type {Invocation} from '../process/marks.js';
import type {System} from '../process/system.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Agent, Owner} from './agent.js';
import type {StandbyPlan} from './standby.js';

/** A place among the calls that may run at once. */
export type Slot = {
  isGranted: boolean;
  /** Resolves with a reason if there will be no place. */
  granted: Promise<string | undefined>;
  /** Also gives up a place in the queue. With `heldBy`, the place stays taken: that call's range is not confirmed empty. */
  release(heldBy?: string): void;
};

export type Readiness = 'ready' | 'failed' | 'interrupted' | 'unconfirmed';

/** The durable record of whether a folder has been prepared. A method that gives `stop` has added a verdict, or met one. */
export type Workspace = {
  /** Waits while another call prepares the folder. */
  look(): Promise<'ready' | 'due' | 'stop'>;
  /** Records that this call prepares it. `again`: the record has changed since the look. */
  begin(): Promise<'begun' | 'again' | 'stop'>;
  finish(readiness: Readiness): Promise<void>;
};

/** Keeps a call's record. Nothing in it rejects, and each wait is bounded or ends with the verdict. */
export type Keeper = {
  readonly workspace: Workspace;
  /** Whether the call only waits for another's. */
  readonly isJoiner: boolean;
  /** Gives the outcome if the id is another call's. To refuse the call, it adds a verdict. */
  admit(): Promise<Outcome | undefined>;
  /** After a wait, in which another call may have left processes in the folder. Gives the call a verdict if so. */
  confirmRoom(): Promise<void>;
  beforeSpawn(): Promise<void>;
  /** Gives the outcome that counts. */
  settle(outcome: Outcome, withinMs: number): Promise<Outcome>;
};

export type LaunchRequest = {
  id: string;
  label?: string;
  stage: 'prepare' | 'attempt';
  /** From 1. A prepare has the number of the attempt that follows it. */
  attempt: number;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
};

/** Only `true` allows. To pause, leave the promise pending. */
export type Authorize = (request: LaunchRequest) => boolean | Promise<boolean>;

/** Agents that were started ahead of their calls. */
export type Standbys = {
  /** An agent that is just what the plan would start, and that has just answered. */
  take(plan: StandbyPlan, invocation: Invocation, owner: Owner, stop: Latch): Promise<Agent | undefined>;
  /** Starts agents for calls like this one. Gives the way to call that off. */
  restock(plan: StandbyPlan, afterMs: number): () => void;
};

/** What the bridge gives a call. */
export type Surroundings = {
  system: System;
  keeper?: Keeper;
  standbys: Standbys;
  authorize?: Authorize;
  takeSlot(): Slot;
};
