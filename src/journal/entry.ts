import {createHash} from 'node:crypto';
import type {Plan} from '../call/plan.js';
import type {Setup} from '../call/seam.js';
import type {Host} from '../process/host.js';
import type {ErrorCode, Outcome} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';
import {isObject} from '../wire/shape.js';

/** Later releases may add states. */
export type CallState = 'starting' | 'queued' | 'preparing' | 'running' | 'stopping' | 'settled';

/** What a person needs to recognise a call. `prompt` is its first line. */
export type Heading = {provider: string; cwd: string; label?: string; name?: string; prompt: string};

export type BriefEnding = Pick<Outcome, 'kind' | 'ok' | 'turn'> & {code?: ErrorCode};

/** `socket` names where it takes orders. Only a worker is ours to kill. */
export type CallHost = Host & {socket: string; isWorker?: boolean};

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
  agentPid?: number;
  ending?: BriefEnding;
};

/** What replay and recovery need of a request. The environment is never part of it. */
export type StoredRequest = Pick<Plan, 'prompt' | 'timeoutMs' | 'startupMs' | 'teardownMs'> & {
  provider: string;
  protocol: string;
  setup: Setup;
};

export function storedRequestOf({provider, prompt, setup, timeoutMs, startupMs, teardownMs}: Plan): StoredRequest {
  const {name, protocol = name} = provider;
  return {provider: name, protocol, prompt, setup, timeoutMs, startupMs, teardownMs};
}

export function headingOf({provider, setup, label, name, prompt}: Plan): Heading {
  return {provider: provider.name, cwd: setup.cwd, label, name, prompt: excerpt(/\S[^\n]*/.exec(prompt)?.[0] ?? '')};
}

/** Equal for two requests that ask for the same work. Time limits and the label are not part of that. */
export function fingerprintOf({provider, prompt, setup}: Plan): string {
  const {cwd, model, permissions, resume, schema, instructions} = setup;
  const work = [provider.name, prompt, cwd, model, permissions, resume, schema, instructions];
  const sortKeys = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash('sha256').update(JSON.stringify(work, sortKeys)).digest('hex');
}

export function briefEndingOf({kind, ok, turn, error}: Outcome): BriefEnding {
  return {kind, ok, turn, code: error?.code};
}
