// All that happens in one world follows from its dice.
import {PERMISSIONS, type Permissions} from '../../src/contract.js';
import type {Dice} from '../dice.js';
import {PROTOCOLS, type ProtocolName} from './protocols.js';

const CALLS_IN_A_WORLD = 8;
/** About as many as a world has, so that a crash can follow any of them. */
const FACTS_IN_A_WORLD = 300;

export type Nature = 'mortal' | 'ignores-term' | 'forks-at-term' | 'unkillable';

/** An `unmarked` one has only its process group to show whose it is. */
export type ChildPlan = {
  nature: Nature;
  kind: 'plain' | 'unmarked' | 'own-session' | 'daemon';
  holdsOutput: boolean;
  livesMs?: number;
};

/** What one agent process does. */
export type Script = {
  start: 'works' | 'cannot-spawn' | 'exits' | 'is-mute';
  replyMs: number;
  pieces: string[];
  gapMs: number;
  asks: boolean;
  ending: 'completes' | 'completes-last-moment' | 'fails' | 'exits-0' | 'crashes' | 'closes-output' | 'goes-silent';
  /** It follows its verdict with the opposite one. */
  contradicts: boolean;
  /** It writes noise, and cuts its lines anywhere. */
  isUntidy: boolean;
  obeysInterrupt: boolean;
  leaves: 'at-end-of-input' | 'with-its-verdict' | 'slowly' | 'never';
  nature: Nature;
  children: ChildPlan[];
};

export type CallPlan = {
  id: string;
  protocol: ProtocolName;
  startMs: number;
  request: {permissions: Permissions; timeoutMs: number; teardownMs: number; retries?: number};
  /** One for each attempt. The last also serves any further ones. */
  scripts: [Script, ...Script[]];
  cancelMs?: number;
  check?: {ends: 'passes' | 'fails' | 'hangs'; ms: number; children: ChildPlan[]};
  approver?: 'allows' | 'denies' | 'throws' | 'never-answers';
  listener?: 'throws' | 'rejects';
  /** A fault in the bridge itself. */
  bug?: 'stage-throws' | 'observer-throws' | 'release-hangs' | 'scan-throws';
  /** The agent that takes over. */
  fallback?: ProtocolName;
  /** Its snapshots: how long each job takes, and which one goes wrong. Without it, none are taken. */
  files?: {isCopy: boolean; ms: number; trouble?: {method: string; kind: 'fails' | 'hangs'}};
  /** Nothing of its own goes wrong. */
  isHealthy: boolean;
};

export type Trouble<Kind> = {kind: Kind; from: number; to: number};

export type Plan = {
  calls: CallPlan[];
  maxConcurrent?: number;
  /** The program hands each call to a worker. A crash is that of the worker whose fact it follows, or of the program. */
  detached?: {crashes: 'worker' | 'launcher'};
  /** `settledBy`: the guardian, the next command if the guardian has died too, or both at once. */
  crash?: {atFact: number; settledBy: 'guardian' | 'command' | 'both'};
  table?: Trouble<'slow' | 'unreadable' | 'hung'>;
  journal?: Trouble<'locked' | 'frozen' | 'killed'>;
};

const PIECES = ['Done', ' é日本😀', '\n"quoted"\\', ' and\u2028more', '\0'];

function drawNature(dice: Dice): Nature {
  if (dice.chance(0.02)) return 'unkillable';
  return dice.pick(['mortal', 'mortal', 'mortal', 'ignores-term', 'forks-at-term']);
}

export function drawChildren(dice: Dice): ChildPlan[] {
  return Array.from({length: dice.pick([0, 0, 0, 1, 3])}, () => ({
    nature: drawNature(dice),
    kind: dice.pick(['plain', 'unmarked', 'own-session', 'daemon'] as const),
    holdsOutput: dice.chance(0.3),
    livesMs: dice.chance(0.3) ? dice.between(1, 1000) : undefined,
  }));
}

function healthyScript(dice: Dice): Script {
  return {
    start: 'works',
    replyMs: dice.between(0, 20),
    pieces: Array.from({length: dice.between(1, 4)}, (_, index) => `${dice.pick(PIECES)}${index}`),
    gapMs: dice.pick([0, 0, 5, 200]),
    asks: false,
    ending: 'completes',
    contradicts: false,
    isUntidy: false,
    obeysInterrupt: true,
    leaves: 'at-end-of-input',
    nature: 'mortal',
    children: [],
  };
}

function drawScript(dice: Dice): Script {
  const badEndings = ['completes-last-moment', 'fails', 'exits-0', 'crashes', 'closes-output', 'goes-silent'] as const;
  return {
    ...healthyScript(dice),
    start: dice.chance(0.1) ? dice.pick(['cannot-spawn', 'exits', 'is-mute']) : 'works',
    asks: dice.chance(0.3),
    ending: dice.chance(0.5) ? dice.pick(badEndings) : 'completes',
    contradicts: dice.chance(0.2),
    isUntidy: dice.chance(0.2),
    obeysInterrupt: dice.chance(0.7),
    leaves: dice.pick(['at-end-of-input', 'at-end-of-input', 'with-its-verdict', 'slowly', 'never']),
    nature: drawNature(dice),
    children: drawChildren(dice),
  };
}

function drawCall(dice: Dice, id: string): CallPlan {
  const protocol = dice.pick(Object.keys(PROTOCOLS) as ProtocolName[]);
  const call = {id, protocol, startMs: dice.pick([0, dice.between(0, 500)])};
  const limits = {permissions: dice.pick(PERMISSIONS), teardownMs: dice.pick([1000, 2000, 5000])};
  if (dice.chance(0.15))
    return {...call, request: {...limits, timeoutMs: 3_600_000}, scripts: [healthyScript(dice)], isHealthy: true};
  const retries = dice.chance(0.2) ? dice.between(1, 2) : undefined;
  const timeoutMs = dice.chance(0.02) ? 3_600_000 : dice.between(1, dice.pick([300, 3000, 20_000]));
  const ends = dice.pick(['passes', 'passes', 'fails', 'hangs'] as const);
  return {
    ...call,
    request: {...limits, timeoutMs, retries},
    scripts: [drawScript(dice), ...Array.from({length: retries ?? 0}, () => drawScript(dice))],
    cancelMs: dice.chance(0.2) ? dice.between(0, dice.pick([20, 300, 3000])) : undefined,
    check: dice.chance(0.15) ? {ends, ms: dice.between(0, 500), children: drawChildren(dice)} : undefined,
    approver: dice.pick([undefined, 'allows', 'denies', 'throws', 'never-answers'] as const),
    listener: dice.chance(0.1) ? dice.pick(['throws', 'rejects'] as const) : undefined,
    bug: dice.chance(0.05) ? dice.pick(['stage-throws', 'observer-throws', 'release-hangs', 'scan-throws']) : undefined,
    isHealthy: false,
  };
}

function drawTrouble<Kind>(dice: Dice, kinds: Kind[]): Trouble<Kind> | undefined {
  const from = dice.between(0, dice.pick([100, 1500]));
  return dice.chance(0.2) ? {kind: dice.pick(kinds), from, to: from + dice.between(1, 5000)} : undefined;
}

export function drawPlan(dice: Dice): Plan {
  const settledBy = dice.pick(['guardian', 'guardian', 'command', 'both'] as const);
  return {
    calls: Array.from({length: CALLS_IN_A_WORLD}, (_, index) => drawCall(dice, `call-${index}`)),
    maxConcurrent: dice.chance(0.15) ? dice.between(1, 4) : undefined,
    crash: dice.chance(0.3) ? {atFact: dice.between(1, FACTS_IN_A_WORLD), settledBy} : undefined,
    table: drawTrouble(dice, ['slow', 'unreadable', 'hung'] as const),
    journal: drawTrouble(dice, ['locked', 'frozen', 'killed'] as const),
  };
}

function withFurtherFeatures(call: CallPlan, dice: Dice, isDetached: boolean): CallPlan {
  const method = dice.pick(['makeCopy', 'begin', 'endTurn', 'close']);
  const trouble =
    !call.isHealthy && dice.chance(0.2) ? {method, kind: dice.pick(['fails', 'hangs'] as const)} : undefined;
  const files = {isCopy: dice.chance(0.4), ms: dice.between(1, dice.pick([10, 150])), trouble};
  const canWrite = files.isCopy || call.request.permissions !== 'read-only';
  const hasFallback = !call.isHealthy && dice.chance(0.4);
  const check = {ends: dice.pick(['passes', 'fails'] as const), ms: dice.between(0, 200), children: drawChildren(dice)};
  return {
    ...call,
    ...(canWrite && dice.chance(0.7) && {files}),
    ...(!call.isHealthy && !call.check && dice.chance(0.2) && {check}),
    ...(hasFallback && {
      fallback: dice.pick(['codex', 'claude-code'] as const),
      scripts: [...call.scripts, drawScript(dice)],
    }),
    // A worker can be given no callback.
    ...(isDetached && {approver: undefined}),
  };
}

/** Adds files, fallbacks and workers. It has dice of its own, so that the rest of a plan stays the same. */
export function extended(plan: Plan, dice: Dice): Plan {
  const detached = dice.chance(0.3) ? {crashes: dice.pick(['worker', 'worker', 'launcher'] as const)} : undefined;
  return {...plan, detached, calls: plan.calls.map(call => withFurtherFeatures(call, dice, detached !== undefined))};
}

export function isUnderWay<Kind>(
  trouble: Trouble<Kind> | undefined,
  kind: Kind,
  now: number,
): trouble is Trouble<Kind> {
  return trouble?.kind === kind && now >= trouble.from && now < trouble.to;
}
