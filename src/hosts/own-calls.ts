import type {Bridge} from '../bridge/api.js';
import {type Grants, standingGrants} from '../config/standing-grants.js';
import {PERMISSIONS, type Permissions, type Provider} from '../contract.js';
import type {CallSummary} from '../remote/stored-calls.js';
import {checkAddedFolders} from '../request/added-folders.js';
import {isInside, realFolder} from '../request/folder.js';
import type {CallRequest} from '../request/request.js';
import type {Provenance, Spec, StoredSpec} from '../request/spec.js';
import {formatDuration} from '../settlement/duration.js';
import {CallFailure, invalid} from '../settlement/errors.js';
import {pageOf} from './pages.js';

/** In memory, so that a failing journal does not cost the answer of a call that has settled, or its further pages. */
export const KEPT_CALLS = 16;
const MOST_LISTED = 20;
/** Those of other folders are among them. */
const MOST_READ = 500;
const PROMPT_BYTES = 210;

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
} & Pick<CallRequest, 'approvals' | 'approvalMs' | 'checkPermissions'>;

/** A request that is within the host's rights. */
export type Admitted = {request: CallRequest; provenance: Provenance};

export type Listed = Pick<CallSummary, 'id' | 'provider' | 'prompt' | 'startedAt' | 'ok'> & {
  state: 'running' | 'ended';
};

/** Which calls a host's model may see and change. Each `folders` holds the real ones that the model is allowed. */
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

  start({request, provenance}: Admitted): ReturnType<Bridge['start']> {
    const {accept, begin} = this.#bridge.internal;
    const call = begin(accept(request, {...provenance, startedBy: this.#kind}));
    this.#started.add(call.id);
    return call;
  }

  /** Gives the call's id. A call that was never recorded throws a `CallFailure`. */
  async detach({request, provenance}: Admitted, handoffMs?: number): Promise<string> {
    const marked = {...provenance, startedBy: this.#kind, detachedBy: this.#kind};
    const {id, code, log, reason} = await this.#bridge.internal.detach(request, marked, handoffMs);
    if (code && log === null) throw new CallFailure(code as CallFailure['code'], reason ?? '');
    this.#started.add(id);
    return id;
  }

  /** The request of any host's call that the model may read. Throws for another. */
  async visible(id: string, folders: readonly string[]): Promise<StoredSpec> {
    const {local, stored} = this.#bridge.internal;
    const spec = local(id)?.task.spec ?? (await stored().store.spec(id));
    if (spec && isWithin(folders, spec)) return spec;
    throw invalid(`There is no call "${id}" in the allowed folders. Pass the id that a subagent tool gave.`);
  }

  /** Whether the model may steer or cancel it: it was started here, or is in a worker and on this host's own terms. */
  async controls(id: string, folders: readonly string[]): Promise<boolean> {
    if (this.#started.has(id)) return true;
    const spec = await this.#bridge.internal.stored().store.spec(id);
    if (spec?.detachedBy !== this.#kind || !this.couldHaveMade(spec, folders)) return false;
    const {timeoutMs, check, checkPermissions} = this.#rights;
    const hasOwnCheck = spec.check === check && spec.checkPermissions === checkPermissions;
    return spec.timeoutMs <= timeoutMs && (spec.check === undefined || hasOwnCheck);
  }

  /** Whether a host of this kind started it, with an agent, a folder, a level and grants that this host gives too. */
  couldHaveMade(spec: StoredSpec, folders: readonly string[]): boolean {
    const {setup, startedBy = spec.detachedBy} = spec;
    const rights = this.#rights;
    const provider = this.#providers.find(each => each.name === spec.provider && each.protocol === spec.protocol);
    if (!provider || startedBy !== this.#kind || !isWithin(folders, spec)) return false;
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
      network || !setup.network,
      trust || !setup.trust,
      isAmong(allow, setup.allow),
      isAmong(checkAddedFolders(addDirs, folderOf(spec)), setup.addDirs),
    ].every(Boolean);
  }

  async list(folders: readonly string[]): Promise<{text: string; calls: Listed[]}> {
    const stored = this.#bridge.internal.stored();
    const found: CallSummary[] = [];
    for (const call of await stored.list(MOST_READ, {detachedBy: this.#kind})) {
      if (found.length === MOST_LISTED) break;
      // A reviewer works in a copy, and only its request says of which folder.
      const spec = isInside(realFolder(stored.folder), call.cwd) ? await stored.store.spec(call.id) : undefined;
      if (isWithin(folders, spec ?? {setup: call}))
        found.push({...call, prompt: pageOf(call.prompt, 0, PROMPT_BYTES).content});
    }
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
}

type Placed = Pick<StoredSpec, 'workOf'> & {setup: {cwd: string}};

/** The user's folder, also for a call that works in a copy of it. */
export function folderOf({workOf, setup}: Placed): string {
  return workOf?.folder ?? setup.cwd;
}

function isWithin(folders: readonly string[], spec: Placed): boolean {
  return folders.some(folder => isInside(folder, folderOf(spec)));
}
