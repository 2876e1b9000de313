import type {Bridge} from '../bridge/api.js';
import {type Grants, standingGrants} from '../config/standing-grants.js';
import {PERMISSIONS, type Permissions, type Provider} from '../contract.js';
import type {CallSummary} from '../remote/stored-calls.js';
import {checkAddedFolders} from '../request/added-folders.js';
import {isInside} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';
import type {Spec, StoredSpec} from '../request/spec.js';
import {formatDuration} from '../settlement/duration.js';
import {CallFailure} from '../settlement/errors.js';

const MOST_LISTED = 20;
/** Those of other folders are among them. */
const MOST_READ = 500;

export const LIST_TOOL = {
  name: 'subagent_list',
  description:
    'Lists the newest subagent calls. They go on when you are restarted, so look here for one whose result you lack, and pass its id to subagent_wait, before you start its task again.',
  properties: {},
} as const;

/** The most that a host gives a call. */
export type Rights = {
  permissions: Permissions;
  timeoutMs: number;
  /** The operator's, for every call. A model cannot ask for one. */
  grants?: Grants;
  /** The operator's too, for every call that may write. */
  check?: string;
  /** The folders in which a call has `trust`. */
  trusted?: string[];
};

export type Listed = Pick<CallSummary, 'id' | 'provider' | 'prompt' | 'startedAt' | 'ok'> & {
  state: 'running' | 'ended';
};

/** The calls that a host may change: those that it started, and those that a host of its kind gave to a worker, within its rights. */
export class OwnCalls {
  readonly #started = new Set<string>();
  readonly #bridge: Bridge;
  readonly #kind: NonNullable<Spec['detachedBy']>;
  readonly #rights: Rights;
  readonly #providers: readonly Provider[];

  constructor(bridge: Bridge, kind: NonNullable<Spec['detachedBy']>, rights: Rights, providers: readonly Provider[]) {
    this.#bridge = bridge;
    this.#kind = kind;
    this.#rights = rights;
    this.#providers = providers;
  }

  start(request: CallRequest): ReturnType<Bridge['start']> {
    const call = this.#bridge.start(request);
    this.#started.add(call.id);
    return call;
  }

  /** Gives the call's id. A call that was never recorded throws a `CallFailure`. */
  async detach(request: CallRequest, handoffMs?: number): Promise<string> {
    const {id, code, log, reason} = await this.#bridge.internal.detach(request, {detachedBy: this.#kind}, handoffMs);
    if (code && log === null) throw new CallFailure(code as CallFailure['code'], reason ?? '');
    this.#started.add(id);
    return id;
  }

  /** `folders` are the real ones that the model is allowed. */
  async has(id: string, folders: readonly string[]): Promise<boolean> {
    if (this.#started.has(id)) return true;
    const spec = await this.#bridge.internal.stored().store.spec(id);
    return (
      spec?.detachedBy === this.#kind && folders.some(folder => isInside(folder, spec.setup.cwd)) && this.#covers(spec)
    );
  }

  async list(folders: readonly string[]): Promise<{text: string; calls: Listed[]}> {
    const all = await this.#bridge.internal.stored().list(MOST_READ, {detachedBy: this.#kind});
    const found = all.filter(({cwd}) => folders.some(folder => isInside(folder, cwd))).slice(0, MOST_LISTED);
    const now = this.#bridge.internal.system.clock.date();
    const lines = found.map(
      ({id, provider, startedAt, code, turn, prompt}) =>
        `${id}: ${provider}, started ${formatDuration(Math.max(0, now - Date.parse(startedAt)))} ago, ${code ?? turn ?? 'running'}: ${prompt}`,
    );
    const calls = found.map(({id, provider, prompt, startedAt, ok, state}): Listed => {
      return {id, provider, prompt, startedAt, ok, state: state === 'settled' ? 'ended' : 'running'};
    });
    return {text: lines.join('\n') || 'There are no calls.', calls};
  }

  #covers({provider: name, protocol, setup, timeoutMs = 0, check}: StoredSpec): boolean {
    const rights = this.#rights;
    const provider = this.#providers.find(each => each.name === name && each.protocol === protocol);
    if (!provider) return false;
    const {
      network,
      trust,
      allow = [],
      addDirs = [],
    } = standingGrants(rights.grants ?? {}, rights.trusted ?? [], [provider], setup.cwd);
    const isAmong = (given: readonly string[], used: string[] = []): boolean =>
      used.every(each => given.includes(each));
    return [
      PERMISSIONS.indexOf(setup.permissions) <= PERMISSIONS.indexOf(rights.permissions),
      timeoutMs <= rights.timeoutMs,
      network || !setup.network,
      trust || !setup.trust,
      isAmong(allow, setup.allow),
      isAmong(checkAddedFolders(addDirs, setup.cwd), setup.addDirs),
      check === undefined || check === rights.check,
    ].every(Boolean);
  }
}
