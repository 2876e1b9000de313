import {systemClock, withStop} from '../../base/clock.js';
import {formatDuration} from '../../base/duration.js';
import {CallFailure, invalid} from '../../base/errors.js';
import type {Bridge, Call, CallEvent, CallRequest, CallSummary, Outcome, Question, ReviewRequest} from '../../index.js';
import {realFolder} from '../../request/folder.js';
import {isWithin, type Limited} from '../../request/policy.js';
import {pageOf} from './pages.js';
import {policyOf, type Terms} from './terms.js';

/** In memory, so that a failing journal does not cost the answer of a call that has settled, or its further pages. */
const KEPT_CALLS = 16;
const MOST_LISTED = 20;
/** Those of other folders are among them. */
const MOST_READ = 500;
const PROMPT_BYTES = 210;
/** Each call gets these anew on the present terms, so what an earlier one had does not bar its conversation. */
const GIVEN_ANEW: Limited[] = [
  'timeoutMs',
  'teardownMs',
  'check',
  'checkPermissions',
  'reviewPermissions',
  'land',
  'images',
];

export type Listed = Pick<CallSummary, 'id' | 'provider' | 'prompt' | 'startedAt' | 'ok'> & {
  state: 'running' | 'ended';
};

/** Where a call works, and on whose work. */
export type Placed = Pick<CallRequest, 'metadata' | 'worktree'> & {cwd: string};

export type Starting = {continues?: string; signal?: AbortSignal; handoffMs?: number};

/** Events of another process's call are told only `since` that date. */
export type Following = {signal: AbortSignal; since?: number; onEvent?(event: CallEvent): void; untilAsked?: boolean};

type Local = {call: Call; request: Pick<CallRequest, 'approvals'> & Placed; isSettled: boolean};

/** Which calls a server's model may see and change. Each `folders` holds the real ones that the model is allowed. */
export class OwnCalls {
  readonly #bridge: Bridge;
  readonly #terms: Terms;
  readonly #started = new Set<string>();
  /** Those that run in this process, and the last few that have. */
  readonly #local = new Map<string, Local>();

  constructor(bridge: Bridge, terms: Terms) {
    this.#bridge = bridge;
    this.#terms = terms;
  }

  /** Gives the call's id, and its handle if it runs here. A detached call that was never recorded throws a `CallFailure`. */
  async start(asked: (CallRequest | ReviewRequest) & Placed, how: Starting): Promise<{id: string; call?: Call}> {
    const {kind, detaches} = this.#terms;
    const {continues, signal, handoffMs} = how;
    const request = {
      ...asked,
      metadata: {...asked.metadata, bridge_startedBy: kind, ...(detaches && {bridge_detachedBy: kind})},
    };
    if (detaches) {
      const {id, code, log, reason} = await this.#bridge.detach(request, {continues, handoffMs});
      if (code && log === null) throw new CallFailure(code as CallFailure['code'], reason ?? '');
      this.#started.add(id);
      return {id};
    }
    const call = await this.#begin({...request, signal}, continues);
    this.#keep({call, request, isSettled: false});
    return {id: call.id, call};
  }

  /** Of any host's call that the model may read. Throws for another. */
  async visible(id: string, folders: readonly string[]): Promise<Placed> {
    const request = this.#local.get(id)?.request ?? (await this.#bridge.inspect(id))?.request;
    if (request && isWithin(folders, folderOf(request))) return request;
    throw invalid(`There is no call "${id}" in the allowed folders. Pass the id that a subagent tool gave.`);
  }

  /** The outcome or, if the waiting ends first, the questions that wait for the user. */
  async follow(id: string, {signal, onEvent, since, untilAsked = false}: Following): Promise<Outcome | Question[]> {
    const local = this.#local.get(id);
    if (!local) {
      const found = await this.#bridge.wait(id, {signal, onEvent, since, untilAsked});
      return 'state' in found ? (found.pending ?? []) : found;
    }
    const {call, request, isSettled} = local;
    if (isSettled) return call.outcome;
    if (onEvent) call.on('event', onEvent);
    const outcome = await withStop(systemClock, {signal}, stop => stop.unless(call.outcome));
    if (onEvent) call.off('event', onEvent);
    if (outcome || request.approvals !== 'ask') return outcome ?? [];
    const found = await this.#bridge.get(id).catch(() => undefined);
    return (found && 'state' in found && found.pending) || [];
  }

  /** Returns once the order is on its way. */
  async cancel(id: string, folders: readonly string[]): Promise<void> {
    const call = await this.#toChange(id, folders);
    if (call === 'remote') await this.#bridge.cancel(id);
    else call?.cancel();
  }

  async steer(id: string, text: string, folders: readonly string[]): Promise<boolean> {
    const call = await this.#toChange(id, folders);
    return call === 'remote' ? this.#bridge.steer(id, text) : (call?.steer(text) ?? false);
  }

  /** Whether the model may steer or cancel it: it was started here, or is in a worker and on this server's own terms. */
  async controls(id: string, folders: readonly string[]): Promise<boolean> {
    return this.#started.has(id) || this.#isOnOwnTerms(id, folders, 'bridge_detachedBy', []);
  }

  /** Whether a server of this kind started it, with an agent, a folder, a level and grants that this one gives too. */
  couldHaveMade(id: string, folders: readonly string[]): Promise<boolean> {
    return this.#isOnOwnTerms(id, folders, 'bridge_startedBy', GIVEN_ANEW);
  }

  async list(folders: readonly string[]): Promise<{text: string; calls: Listed[]}> {
    const bridge = this.#bridge;
    const found: CallSummary[] = [];
    for (const call of await bridge.list({limit: MOST_READ, metadata: {bridge_detachedBy: this.#terms.kind}})) {
      if (found.length === MOST_LISTED) break;
      // A reviewer works in a copy, and only its request says of which folder.
      const isInCopy = bridge.stateDir !== false && isWithin([realFolder(bridge.stateDir)], call.cwd);
      const request = isInCopy ? (await bridge.inspect(call.id))?.request : undefined;
      if (isWithin(folders, folderOf(request ?? call)))
        found.push({...call, prompt: pageOf(call.prompt, 0, PROMPT_BYTES).content});
    }
    const now = systemClock.date();
    const lines = found.map(
      ({id, provider, startedAt, code, turn, prompt}) =>
        `${id}: ${provider}, started ${formatDuration(Math.max(0, now - Date.parse(startedAt)))} ago, ${code ?? turn ?? 'running'}: ${prompt}`,
    );
    const calls = found.map(({id, provider, prompt, startedAt, ok, state}): Listed => {
      return {id, provider, prompt, startedAt, ok, state: state === 'settled' ? 'ended' : 'running'};
    });
    return {text: lines.join('\n') || 'There are no calls.', calls};
  }

  #begin(request: CallRequest | ReviewRequest, continues: string | undefined): Call | Promise<Call> {
    if ('providers' in request) return this.#bridge.review(request);
    return continues === undefined ? this.#bridge.start(request) : this.#bridge.continue(continues, request);
  }

  async #isOnOwnTerms(id: string, folders: readonly string[], mark: string, ignored: Limited[]): Promise<boolean> {
    const {kind, providers} = this.#terms;
    const {request, protocol} = (await this.#bridge.inspect(id)) ?? {};
    if (request?.metadata?.[mark] !== kind) return false;
    if (!providers.some(each => each.name === request.provider && each.protocol === protocol)) return false;
    const excesses = policyOf(this.#terms, folders).excessesOf({...request, cwd: folderOf(request)});
    return excesses.every(({option}) => ignored.includes(option));
  }

  /** Nothing if the call is over. */
  async #toChange(id: string, folders: readonly string[]): Promise<Call | 'remote' | undefined> {
    const local = this.#local.get(id);
    if (local) return local.isSettled ? undefined : local.call;
    await this.visible(id, folders);
    const found = await this.#bridge.get(id);
    if (found && 'kind' in found) return undefined;
    if (await this.controls(id, folders)) return 'remote';
    throw invalid(
      `The call ${id} is run by another process, whose ceiling may be higher than this server's. Use subagent_wait.`,
    );
  }

  #keep(local: Local): void {
    const {id, outcome} = local.call;
    this.#started.add(id);
    this.#local.set(id, local);
    void outcome.then(() => {
      local.isSettled = true;
      // Set again, so that the map is in the order in which they settled.
      this.#local.delete(id);
      this.#local.set(id, local);
      const settled = [...this.#local].filter(([, each]) => each.isSettled);
      for (const [old] of settled.slice(0, -KEPT_CALLS)) this.#local.delete(old);
    });
  }
}

/** The user's folder, also for a reviewer that works in a copy of it. */
export function folderOf({metadata, cwd}: Placed): string {
  return metadata?.bridge_reviewedFolder ?? cwd;
}
