import {excerpt} from '../base/text.js';
import type {Activity} from '../outcome/activity.js';
import type {RangeIdentity} from '../outcome/facts.js';
import {type ErrorCode, linesOf, type Outcome, type Usage} from '../outcome/outcome.js';
import type {Host} from '../process/host.js';
import type {Spec} from '../request/spec.js';

/** Later releases may add states. */
export type CallState =
  'starting' | 'queued' | 'preparing' | 'running' | 'checking' | 'reviewing' | 'landing' | 'stopping' | 'settled';

/** What a person needs to recognise a call. `prompt` is its first line. */
export type Heading = {
  provider: string;
  cwd: string;
  label?: string;
  name?: string;
  prompt: string;
  /** The id of the call that it continues. */
  continues?: string;
  /** The name of its batch. */
  batch?: string;
};

/** `changed` has the number of files, and of their lines. */
export type BriefEnding = Pick<Outcome, 'kind' | 'ok' | 'turn' | 'sessionId' | 'landed'> & {
  code?: ErrorCode;
  durationMs?: number;
  usage?: Usage;
  changed?: {files: number; added: number; removed: number};
};

/** `socket` names where it takes orders, and `serial` which of the calls there this is. Only a worker is ours to kill. */
export type CallHost = Host & {socket: string; serial?: number; isWorker?: boolean};

/** A call's row: all but its request, its facts and its outcome, which can be large. */
export type Entry = {
  seq: number;
  id: string;
  fingerprint: string;
  state: CallState;
  /** Milliseconds since the epoch. */
  createdAt: number;
  host: CallHost;
  heading: Heading & Pick<Spec, 'metadata'>;
  /** The `seq` of its conversation's first call. */
  conversation: number;
  agentPid: number | null;
  ending: BriefEnding | null;
  /** Only while it is unsettled. */
  activity?: Activity;
};

export type Progress = {state: CallState; agentPid?: number; activity?: Activity};

/** Which calls to list. `folder` is a real path. */
export type Filter = {
  running?: boolean;
  folder?: string;
  sessionId?: string;
  metadata?: Spec['metadata'];
  ids?: string[];
};

/** A settled call's range that was not confirmed empty. It keeps its place and its folder. */
export type Survivors = Pick<Entry, 'id' | 'createdAt' | 'host'> & {cwd: string; range: RangeIdentity};

/** The range of an agent that a session keeps. */
export type KeptRange = {host: CallHost; range: RangeIdentity};

/** How one prepare command last went in one folder. `folder` tells it from a later one at the same path. */
export type Preparation = {
  command: string;
  state: 'preparing' | 'ready' | 'failed' | 'interrupted' | 'unconfirmed';
  callId: string;
  folder: string;
};

export function headingOf(spec: Spec, follows?: string): Entry['heading'] {
  const {provider, setup, label, name, subject: prompt = spec.prompt, continuation, batch, metadata} = spec;
  const heading = {provider, cwd: setup.cwd, label, name, prompt: excerpt(/\S[^\n]*/.exec(prompt)?.[0] ?? '')};
  return {...heading, continues: continuation?.after ?? follows, batch: batch?.name, metadata};
}

export function briefEndingOf({
  kind,
  ok,
  turn,
  error,
  sessionId,
  timings,
  usage,
  changes,
  landed,
}: Outcome): BriefEnding {
  const changed = changes && {files: changes.files.length, ...linesOf(changes.files)};
  return {kind, ok, turn, code: error?.code, sessionId, durationMs: timings.totalMs, usage, changed, landed};
}
