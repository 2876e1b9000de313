import {Latch, within} from '../base/clock.js';
import {invalid} from '../base/errors.js';
import type {Fact, Question} from '../outcome/facts.js';
import {upgraded} from '../outcome/older-facts.js';
import type {Outcome} from '../outcome/outcome.js';
import {reachOf} from '../process/host.js';
import type {System} from '../process/system.js';
import {requestOf} from '../request/recorded.js';
import type {RecordedRequest} from '../request/request.js';
import type {StoredSpec} from '../request/spec.js';
import {
  type BriefEnding,
  briefEndingOf,
  type CallState,
  type Entry,
  type Filter,
  type Heading,
} from '../store/entry.js';
import {FailedWrites} from '../store/retry.js';
import type {Workspaces} from '../workspace/index.js';
import {type Journal, journalClient, type Link, type Remote, SENDING_MS, type Wait} from './journal-client.js';
import {endOrphanedAgents} from './kept-agents.js';
import {withOpenings} from './openings.js';
import {recover, recoverAll} from './recovery.js';
import {StateDir} from './state-dir.js';

/** Small enough for a host to take in without a stall. */
const PAGE_BYTES = 1024 * 1024;

/** A call that has no outcome yet. `elsewhere`: its host is on another machine or in another pid namespace. */
export type UnsettledCall = {
  id: string;
  state: Exclude<CallState, 'settled'>;
  hostPid: number;
  agentPid: number | null;
  elsewhere?: true;
  /** The requests for approval that wait for an answer, if any do. */
  pending?: Question[];
};

/** What a call was asked, and where it stands among the calls of its conversation. */
export type CallRecord = {
  request: RecordedRequest;
  /** What its provider speaks: `codex`, `claude-code`, `acp`, or the name of a third party's. */
  protocol: string;
  /** Oldest first, and with the call itself. */
  conversation: CallSummary[];
  /** A worker has hosted it. */
  isDetached: boolean;
  /** The call has pending approvals, and the last one before them ran out with no answer. */
  hasLapsed?: boolean;
};

type Page = {facts: Fact[]; batch: number; bytes: number};

/** One line of `list`. Of the ending's fields, only `durationMs`, `sessionId` and `usage` are there before it is settled. */
export type CallSummary = Heading &
  Partial<BriefEnding> & {
    id: string;
    state: CallState;
    startedAt: string;
    elsewhere?: true;
    /** These four are there only while it is unsettled. */
    pausedUntil?: string;
    doing?: string;
    silentMs?: number;
    pending?: Question[];
  };

/** The calls of one state directory, of any host. Whoever looks at a call whose host has died settles it first. */
export class StoredCalls {
  readonly folder: string;
  readonly system: System;
  /** With the usual waits. */
  readonly store: Journal;
  readonly failedWrites: FailedWrites;
  readonly #link: Link;
  readonly #stays = new Set<Promise<unknown>>();

  /** Without a `link`, this process works in the state directory itself. */
  constructor(stateDir: string, system: System, link = directLink(stateDir, system)) {
    this.folder = stateDir;
    this.system = system;
    this.#link = link;
    this.store = this.waiting({});
    this.failedWrites = new FailedWrites(system.clock);
  }

  waiting(wait: Wait): Journal {
    return journalClient(this.folder, this.#link, this.system, wait);
  }

  /** Whoever asks has a limit of their own. */
  get workspaces(): Remote<Workspaces> {
    return this.#files({lockMs: 0, isBounded: true});
  }

  /** What of it can be repeated, and so outlasts the death of the journal's process. */
  get lastingWorkspaces(): Remote<Pick<Workspaces, 'close'>> {
    return this.#files({isBounded: true});
  }

  /** The work has a limit, but a long one. Work that the death of the journal's process cuts off is asked for again. */
  get settledWorkspaces(): Remote<Workspaces> {
    return this.#files({until: new Latch()});
  }

  /** Refuses an unknown id. */
  async entry(id: string, wait: Wait = {}): Promise<Entry> {
    const entry = await this.waiting(wait).entry(id);
    if (entry) return entry;
    throw invalid(`There is no call "${id}" in ${this.folder}. "subagent-bridge list" shows the ids.`);
  }

  /** Empty once they have been pruned. Pass the `batch` of one result to get what has come since. */
  async facts(id: string, after = 0, wait: Wait = {}): Promise<Omit<Page, 'bytes'>> {
    const pages: Page[] = [];
    for await (const page of this.pages(id, after, wait)) pages.push(page);
    return {facts: pages.flatMap(({facts}) => facts), batch: pages.at(-1)?.batch ?? after};
  }

  /** The same, for whoever need not hold them all. */
  async *pages(id: string, after = 0, wait: Wait = {}): AsyncGenerator<Page> {
    for (let page = {rows: [] as string[], batch: after, hasMore: true}; page.hasMore; ) {
      page = await this.waiting(wait).facts(id, page.batch, PAGE_BYTES);
      const bytes = page.rows.reduce((sum, row) => sum + row.length, 0);
      yield {facts: page.rows.flatMap((row): Fact[] => JSON.parse(row)).flatMap(upgraded), batch: page.batch, bytes};
    }
  }

  async outcome(id: string, wait: Wait = {}): Promise<Outcome | undefined> {
    const json = await this.waiting(wait).outcome(id);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Keeps this process alive, and `close` waiting, until `sending` is done, or has plainly got stuck. */
  stayFor(sending: Promise<unknown>): void {
    const staying: Promise<unknown> = within(
      this.system.clock,
      SENDING_MS,
      sending.catch(() => {}),
    ).then(() => this.#stays.delete(staying));
    this.#stays.add(staying);
  }

  async close(isLeaving?: boolean): Promise<void> {
    await Promise.all(this.#stays);
    await this.#link.close(isLeaving);
  }

  async get(id: string): Promise<Outcome | UnsettledCall | undefined> {
    const entry = await this.store.entry(id);
    return entry && this.stateOf(entry);
  }

  async stateOf(entry: Entry): Promise<Outcome | UnsettledCall> {
    const {id, state} = entry;
    const outcome = await (state === 'settled' ? this.outcome(id) : recover(entry, this));
    if (outcome) return outcome;
    if (state === 'settled') throw invalid(`The call ${id} has been pruned.`);
    return this.asUnsettled(entry);
  }

  asUnsettled(entry: Entry): UnsettledCall {
    const {id, host, agentPid, activity} = entry;
    const state = entry.state as UnsettledCall['state'];
    const pending = activity?.pending && {pending: activity.pending};
    return {id, state, hostPid: host.pid, agentPid, ...this.#whereabouts(entry), ...pending};
  }

  /** With `unlanded`, only those whose copy holds work that was neither applied nor landed. */
  async list(limit: number, {unlanded, ...filter}: Filter & {unlanded?: boolean} = {}): Promise<CallSummary[]> {
    await endOrphanedAgents(this);
    // From the outcomes, not the rows: a journal that cannot be written still holds those as unsettled.
    const recovered = new Map(
      (await recoverAll(await this.store.unsettled(), this)).map(outcome => [outcome.id, outcome]),
    );
    const ids = unlanded ? await this.settledWorkspaces.unlanded() : undefined;
    const summaries = (await this.store.newest(limit, {...filter, ids})).map(entry =>
      this.#summaryOf(entry, recovered.get(entry.id)),
    );
    return summaries.filter(({state}) => !filter.running || state !== 'settled');
  }

  /** The newest call of each task of the batch with this name, in their order. None if that is no batch's. */
  async membersOf(name: string, wait: Wait = {}): Promise<Entry[]> {
    const batch = await this.waiting(wait).batchNamed(name);
    if (!batch) return [];
    const members = await this.store.members(batch.id);
    const recovered = await recoverAll(
      members.filter(({state}) => state !== 'settled'),
      this,
    );
    return recovered.length > 0 ? this.store.members(batch.id) : members;
  }

  async listBatch(name: string, wait?: Wait): Promise<CallSummary[]> {
    return (await this.membersOf(name, wait)).map(entry => this.#summaryOf(entry));
  }

  async inspect(id: string): Promise<CallRecord | undefined> {
    const [entry, spec] = await Promise.all([this.store.entry(id), this.store.spec(id)]);
    if (!entry || !spec) return undefined;
    const conversation = (await this.store.conversation(entry.conversation)).map(each => this.#summaryOf(each));
    const hasLapsed = entry.activity?.hasLapsed === true;
    const isDetached = entry.host.isWorker === true;
    return {request: requestOf(spec), protocol: spec.protocol, conversation, isDetached, ...(hasLapsed && {hasLapsed})};
  }

  async recording(id: string): Promise<{request: StoredSpec; facts: Fact[]; outcome?: Outcome}> {
    const state = await this.stateOf(await this.entry(id));
    const [request, {facts}] = await Promise.all([this.store.spec(id), this.facts(id)]);
    if (!request) throw invalid(`The call ${id} has been pruned.`);
    return {
      request,
      facts: await withOpenings(facts, async id => (await this.facts(id)).facts),
      ...('kind' in state && {outcome: state}),
    };
  }

  #summaryOf(entry: Entry, recovered?: Outcome): CallSummary {
    const {id, state, createdAt, ending} = entry;
    const {metadata: _metadata, ...heading} = entry.heading;
    const summary = {id, state, startedAt: new Date(createdAt).toISOString(), ...heading};
    if (recovered) return {...summary, state: 'settled', ...briefEndingOf(recovered)};
    return {...summary, ...(ending ?? this.#progressOf(entry))};
  }

  #files<Part extends object>(wait: Wait): Part {
    const ask =
      (method: string) =>
      (...args: unknown[]) =>
        this.waiting(wait).askFiles(method, args);
    return new Proxy({} as Part, {get: (_, method: string) => ask(method)});
  }

  #progressOf(entry: Entry): Partial<CallSummary> {
    const durationMs = Math.max(0, this.system.clock.date() - entry.createdAt);
    const {activeAt, hasLapsed: _hasLapsed, ...activity} = entry.activity ?? {};
    const silence = activeAt !== undefined && {silentMs: Math.max(0, durationMs - activeAt)};
    return {...this.#whereabouts(entry), durationMs, ...activity, ...silence};
  }

  #whereabouts({state, host}: Entry): {elsewhere?: true} {
    return state !== 'settled' && reachOf(host, this.system.platform) === 'unknown' ? {elsewhere: true} : {};
  }
}

/** `what` is named in the refusal of a bridge that has no journal. */
export function requireJournal(calls: StoredCalls | undefined, what: string): StoredCalls {
  if (!calls) throw invalid(`${what} needs the journal. Give the bridge a \`stateDir\`.`);
  return calls;
}

function directLink(folder: string, system: System): Link {
  const stateDir = new StateDir(folder, system.platform.files, system.clock, async () => system);
  return {
    ask: (method, args) => Reflect.get(stateDir, method).apply(stateDir, args),
    close: () => stateDir.closeFiles().then(() => stateDir.close()),
  };
}
