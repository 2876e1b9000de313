import type {Host} from '../process/host.js';
import type {Spec} from '../request/spec.js';
import type {RangeIdentity} from '../settlement/facts.js';
import type {ErrorCode, Outcome} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';

/** Later releases may add states. */
export type CallState = 'starting' | 'queued' | 'preparing' | 'running' | 'checking' | 'stopping' | 'settled';

/** What a person needs to recognise a call. `prompt` is its first line. */
export type Heading = {provider: string; cwd: string; label?: string; name?: string; prompt: string};

export type BriefEnding = Pick<Outcome, 'kind' | 'ok' | 'turn'> & {code?: ErrorCode};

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
  heading: Heading;
  agentPid: number | null;
  ending: BriefEnding | null;
};

export type Progress = {state: CallState; agentPid?: number};

/** A settled call's range that was not confirmed empty. It keeps its place and its folder. */
export type Survivors = Pick<Entry, 'id' | 'createdAt' | 'host'> & {cwd: string; range: RangeIdentity};

/** How one prepare command last went in one folder. `folder` tells it from a later one at the same path. */
export type Workspace = {
  command: string;
  state: 'preparing' | 'ready' | 'failed' | 'interrupted' | 'unconfirmed';
  callId: string;
  folder: string;
};

export function headingOf({provider, setup, label, name, prompt}: Spec): Heading {
  return {provider, cwd: setup.cwd, label, name, prompt: excerpt(/\S[^\n]*/.exec(prompt)?.[0] ?? '')};
}

export function briefEndingOf({kind, ok, turn, error}: Outcome): BriefEnding {
  return {kind, ok, turn, code: error?.code};
}
