import {type Clock, type Latch, sleep} from '../process/clock.js';
import {reachOf} from '../process/host.js';
import type {System} from '../process/system.js';
import {type BridgeError, invalid} from '../settlement/errors.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {type BriefEnding, briefEndingOf, type CallState, type Entry, type Heading} from './entry.js';
import type {Journal} from './journal.js';
import {Recovery} from './recovery.js';

export const LIST_LIMIT = 50;
const POLL_MS = 50;
const POLLS_PER_HOST_CHECK = 5;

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

/** The recorded calls, of any host. Whoever looks at a call whose host has died settles it first. */
export class Archive {
  readonly journal: Journal;
  readonly recovery: Recovery;
  readonly #clock: Clock;

  constructor(journal: Journal, system: System) {
    this.journal = journal;
    this.recovery = new Recovery(journal, system);
    this.#clock = system.clock;
  }

  async entry(id: string): Promise<Entry | undefined> {
    return this.journal.exists ? this.journal.use(store => store.entry(id)) : undefined;
  }

  unknownId(id: string): BridgeError {
    return invalid(`There is no call "${id}" in ${this.journal.folder}. "subagent-bridge list" shows the ids.`);
  }

  async get(id: string): Promise<Outcome | UnsettledCall | undefined> {
    const entry = await this.entry(id);
    if (!entry) return undefined;
    const {state, host, agentPid = null} = entry;
    if (state === 'settled') return this.journal.use(store => store.outcome(id));
    return (await this.recovery.recover(entry)) ?? {id, state, hostPid: host.pid, agentPid, ...whereabouts(entry)};
  }

  async list(limit: number): Promise<CallSummary[]> {
    if (!this.journal.exists) return [];
    // From the outcomes, not the rows: a journal that cannot be written still holds those as unsettled.
    const recovered = new Map((await this.recovery.recoverAll()).map(outcome => [outcome.id, outcome]));
    return (await this.journal.use(store => store.newest(limit))).map(entry => {
      const {id, state, createdAt, heading, ending} = entry;
      const summary = {id, state, startedAt: new Date(createdAt).toISOString(), ...heading, ...ending};
      const outcome = recovered.get(id);
      return outcome ? {...summary, state: 'settled', ...briefEndingOf(outcome)} : {...summary, ...whereabouts(entry)};
    });
  }

  /** Hands over a call's facts as they are stored, until it has an outcome or `stop` opens. Rejects if the journal fails. */
  async follow(id: string, stop: Latch, onFact?: (fact: Fact) => void): Promise<Outcome | undefined> {
    let batch = 0;
    let recovered: Outcome | undefined;
    for (let polls = 0; ; polls++) {
      const entry = await this.journal.use(store => store.entry(id), {until: stop});
      if (!entry) throw invalid(`The call ${id} has been pruned.`);
      if (onFact) {
        const fresh = await this.journal.use(store => store.factsAfter(id, batch), {until: stop});
        batch = fresh.batch;
        for (const fact of fresh.facts) onFact(fact);
      }
      if (recovered) return recovered;
      if (entry.state === 'settled') return this.journal.use(store => store.outcome(id), {until: stop});
      if (stop.isOpen) return undefined;
      const recovering = polls % POLLS_PER_HOST_CHECK === 0 && this.recovery.recover(entry);
      // One more round then hands over the facts of the recovery.
      recovered = recovering ? await stop.unless(recovering) : undefined;
      if (!recovered) await sleep(this.#clock, POLL_MS);
    }
  }
}

function whereabouts({state, host}: Entry): {elsewhere?: true} {
  return state !== 'settled' && reachOf(host) === 'unknown' ? {elsewhere: true} : {};
}
