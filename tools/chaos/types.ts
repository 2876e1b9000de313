import type {CallRequest, Outcome} from '../../src/index.js';
import type {Dice} from '../dice.js';

/** The lines of a stand-in agent in one protocol. */
export type Dialect = {
  name: string;
  usual: string;
  prompted: string;
  accept: string;
  delta(text: string): object;
  complete(answer: string): string;
};

/** What strikes a call from outside. `once` names a file of the agent's to wait for. */
export type Blow = {
  kind: string;
  afterMs: number;
  once?: string;
  forMs?: number;
  signal?: NodeJS.Signals;
  hasRival?: boolean;
  /** The host's guardian is killed first. */
  isUnguarded?: boolean;
};

/** What the host does beside the call. */
export type Habits = Partial<Record<'isAborted' | 'isDetached' | 'isDoomed' | 'cancelsInBackoff', boolean>> & {
  /** The call gets a bridge of its own, of this kind. */
  bridge?: {kind: 'queue'; ahead: number} | {kind: 'standby'; afterMs: number} | {kind: 'ps'} | {kind: 'own'};
  cancelMs?: number;
  /** The call continues one that the host makes first. */
  continues?: boolean;
  approver?: 'allows' | 'denies' | 'never-answers';
  listener?: 'throws' | 'slow';
  tool?: 'never' | 'rejects';
};

/** The call works in a git repository. `first` is the script of the agent before the one that is judged. */
export type Repository = {first?: string};

/** How a fault changes a healthy call. */
export type Changes = {
  /** These five are lines of the script, around the streamed answer. */
  before?: string[];
  accept?: string[];
  during?: string[];
  finish?: string[];
  after?: string[];
  /** Text that leads the answer, and that closes it. */
  lead?: string;
  close?: string;
  /** `completed`, an error code, or `CODE/reason`. */
  ends?: string;
  request?: Partial<CallRequest>;
  host?: Habits;
  blow?: Blow;
  promptLength?: number;
  repository?: Repository;
  /** Only a short deadline will end it. */
  hangs?: boolean;
  /** It is never disturbed. */
  calm?: boolean;
  mayStall?: boolean;
};

export type Fault = {
  name: string;
  dialects: Dialect[];
  weight: number;
  make(given: {dialect: Dialect; dice: Dice; answer: string}): Changes;
};

export type Plan = {
  number: number;
  fault: string;
  script: string;
  repository?: Repository;
  request: Partial<CallRequest> & {provider: string; timeoutMs: number; teardownMs: number};
  host: Habits & {promptLength: number};
  blow?: Blow;
  hasDecoy: boolean;
  expected: {ends: string; mayStall?: boolean; mayTimeOut: boolean; lead: string; pieces: string[]};
};

/** A stretch in which the host's event loop did not turn, with the time in it for which the host had no processor. */
export type Pause = {to: number; ms: number; starvedMs: number};

/** What a living host saw of its call. Times are since the epoch. */
export type Seen = {
  acceptedAt: number;
  cancelledAt?: number;
  verdictAt?: number;
  settledAt: number;
  outcomes: number;
  outcome?: Outcome;
  tool?: {code: string; at: number; boundMs: number};
  pauses: Pause[];
};

export type Sample = {bytes: number; rss: number; descriptors: number};

/** What a host process can be asked. */
export type Orders = {
  call(details: {
    number: number;
    folder: string;
    request: Plan['request'] & {cwd: string};
    habits: Plan['host'];
  }): Promise<Seen>;
  recover(details: {folder: string}): Promise<unknown>;
  /** Gives what stood in its way, if anything did. */
  restore(details: {action: 'undo' | 'apply'; id: string; folder?: string}): Promise<string | undefined>;
  ping(): Promise<void>;
  measure(): Promise<Sample>;
};

export type Stored = {outcome?: Outcome; readiness?: string};

/** What became of a call whose host was killed. */
export type Orphaned = {
  record?: Stored;
  struckAt: number;
  lastSeenAt: number;
  starvedMs: number;
  heard: {type: string; at: number; text?: string; turn?: string}[];
  rivalsOutcome?: unknown;
};

export type Trial = {
  seen?: Seen;
  orphaned?: Orphaned;
  /** When the harness had the host stopped. */
  stops: {from: number; to: number}[];
  left: string[];
  /** The agent's own. */
  account: {launches: number; said: number; concludedAt?: number; complaint: string};
  /** What is wrong with the account of its files. */
  lostEdits: string[];
  /** How many the agents made, and of how many the outcome warns that it has no account. */
  edits: {made: number; warnedOf: number};
  wasStruck: boolean;
  decoys: number;
  harm: string[];
};

export type Finding = [check: string, detail: string];
/** By how much the bound was passed, and may be. */
export type Timing = {overMs: number; allowedMs: number};
export type Judgement = {findings: Finding[]; ending: string; timing?: Timing; note?: string};
