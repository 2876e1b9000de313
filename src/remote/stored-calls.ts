import {rmSync} from 'node:fs';
import {join} from 'node:path';
import {
  type BriefEnding,
  briefEndingOf,
  type CallState,
  type Entry,
  type Heading,
  type Survivors,
} from '../journal/entry.js';
import {Store} from '../journal/store.js';
import {reachOf} from '../process/host.js';
import {Range} from '../process/range.js';
import type {System} from '../process/system.js';
import {invalid} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import {within} from '../time/clock.js';
import {recover, recoverAll} from './recovery.js';

export const LIST_LIMIT = 50;
const LOOK_MS = 1000;

/** A call that has no outcome yet. `elsewhere`: its host is on another machine or in another pid namespace. */
export type UnsettledCall = {
  id: string;
  state: Exclude<CallState, 'settled'>;
  hostPid: number;
  agentPid: number | null;
  elsewhere?: true;
};

/** One line of `list`. The ending's fields are there once it is settled. */
export type CallSummary = Heading &
  Partial<BriefEnding> & {id: string; state: CallState; startedAt: string; elsewhere?: true};

/** The calls of one state directory, of any host. Whoever looks at a call whose host has died settles it first. */
export class StoredCalls {
  readonly store: Store;
  readonly system: System;

  constructor(stateDir: string, system: System) {
    this.store = new Store(stateDir, system);
    this.system = system;
  }

  /** Refuses an unknown id. */
  async entry(id: string): Promise<Entry> {
    const entry = await this.store.entry(id);
    if (entry) return entry;
    throw invalid(`There is no call "${id}" in ${this.store.folder}. "subagent-bridge list" shows the ids.`);
  }

  async get(id: string): Promise<Outcome | UnsettledCall | undefined> {
    const entry = await this.store.entry(id);
    return entry && this.stateOf(entry);
  }

  async stateOf(entry: Entry): Promise<Outcome | UnsettledCall> {
    const {id, state, host, agentPid} = entry;
    const outcome = await (state === 'settled' ? this.store.outcome(id) : recover(entry, this));
    if (outcome) return outcome;
    if (state === 'settled') throw invalid(`The call ${id} has been pruned.`);
    return {id, state, hostPid: host.pid, agentPid, ...this.#whereabouts(entry)};
  }

  async list(limit: number): Promise<CallSummary[]> {
    // From the outcomes, not the rows: a journal that cannot be written still holds those as unsettled.
    const recovered = new Map((await recoverAll(this)).map(outcome => [outcome.id, outcome]));
    return (await this.store.newest(limit)).map(entry => {
      const {id, state, createdAt, heading, ending} = entry;
      const summary = {id, state, startedAt: new Date(createdAt).toISOString(), ...heading, ...ending};
      const outcome = recovered.get(id);
      return {...summary, ...(outcome ? {state: 'settled', ...briefEndingOf(outcome)} : this.#whereabouts(entry))};
    });
  }

  /** Looks again, with no signal, at each range that was not confirmed empty. Gives those that still are not. */
  async survivors(): Promise<Survivors[]> {
    const {clock, platform, scanner} = this.system;
    const lookAt = async (survivors: Survivors): Promise<Survivors[]> => {
      const reach = reachOf(survivors.host, platform);
      const seen =
        reach === 'here' ? await within(clock, LOOK_MS, new Range(survivors.range, scanner).look()) : undefined;
      const isEmpty = reach === 'rebooted' || (seen?.members.length === 0 && seen.doubt === undefined);
      // If the journal is busy, the next look finds it empty again.
      if (isEmpty) await this.store.forgetSurvivors(survivors.range.token, {ms: 0}).catch(() => {});
      return isEmpty ? [] : [survivors];
    };
    return (await Promise.all((await this.store.survivors({ms: LOOK_MS})).map(lookAt))).flat();
  }

  /** Gives how many calls went. */
  async prune(olderThanMs: number): Promise<number> {
    await this.survivors();
    const pruned = await this.store.pruneCalls(olderThanMs, this.system.platform.place());
    for (const {worker} of pruned) if (worker) rmSync(this.logOf(worker), {force: true});
    return pruned.length;
  }

  /** Where the own output goes of the worker with this socket. */
  logOf(socket: string): string {
    return join(this.store.folder, 'logs', `${socket}.log`);
  }

  #whereabouts({state, host}: Entry): {elsewhere?: true} {
    return state !== 'settled' && reachOf(host, this.system.platform) === 'unknown' ? {elsewhere: true} : {};
  }
}
