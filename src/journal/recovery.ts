import {checkAnswer} from '../call/answer-check.js';
import {compileSchema} from '../call/schema.js';
import {fateOf} from '../process/host.js';
import {tearDown} from '../process/ladder.js';
import {Range, type RangeIdentity} from '../process/range.js';
import type {System} from '../process/system.js';
import {fold} from '../settlement/arbiter.js';
import {invalid} from '../settlement/errors.js';
import type {Fact, Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {removeSocket} from './control.js';
import type {Entry} from './entry.js';
import {type Journal, unrecorded} from './journal.js';
import {OpenRanges} from './open-ranges.js';
import {type Store, toJson} from './store.js';

/** Ends a range whose host is not there to do it, and tells how that went. */
export type EndRange = (range: RangeIdentity, teardownMs: number) => Promise<Untimed[]>;

export function rangeEnder({census, clock}: System): EndRange {
  return async (identity, ms) => {
    const facts: Untimed[] = [];
    const range = new Range(identity, census);
    const finding = await tearDown({
      range,
      budget: {clock, from: clock.now(), ms},
      onStep: step => facts.push({type: 'teardown', step}),
    });
    return [...facts, {type: 'range', token: identity.token, ...finding}];
  };
}

/** After a reboot nothing is left, and the recorded pids are strangers'. */
const endedByReboot: EndRange = async ({token}) => [
  {type: 'range', token, range: 'empty', evidence: ['reboot'], reaped: [], survivors: []},
];

/** Settles the calls of hosts that died. */
export class Recovery {
  readonly #journal: Journal;
  readonly #system: System;
  readonly #endRange: EndRange;

  constructor(journal: Journal, system: System, endRange = rangeEnder(system)) {
    this.#journal = journal;
    this.#system = system;
    this.#endRange = endRange;
  }

  /** Gives the outcomes of the calls that it found without a host. */
  async recoverAll(matters: (entry: Entry) => boolean = () => true): Promise<Outcome[]> {
    const entries = this.#journal.exists ? await this.#journal.use(store => store.unsettled()) : [];
    const outcomes = await Promise.all(entries.filter(matters).map(entry => this.recover(entry)));
    return outcomes.filter(outcome => outcome !== undefined);
  }

  /** The outcome of an unsettled call whose host is dead. Any other is left alone. */
  async recover(entry: Entry): Promise<Outcome | undefined> {
    const fate = await fateOf(entry.host, this.#system.census.table);
    if (fate === 'alive' || fate === 'unknown') return undefined;
    return this.#settle(entry, fate === 'rebooted' ? endedByReboot : this.#endRange);
  }

  /** Settles the call of a host that lives and does not answer. Only a detached worker is killed. */
  async takeOver(entry: Entry, verdict: Untimed): Promise<Outcome> {
    const {host, seq, createdAt} = entry;
    const {table} = this.#system.census;
    if (host.isWorker) {
      // Before the kill, or the worker's guardian would settle the call as merely lost. The worker may hold the lock.
      const batch = toJson([{...verdict, at: Date.now() - createdAt}]);
      await this.#journal
        .use(store => store.transaction(() => store.append(seq, [batch], 'stopping')), {ms: 250})
        .catch(() => {});
      const row = (await table.read([host.pid]).catch(() => undefined))?.rows[0];
      try {
        if (row?.startedAt === host.startedAt) table.signal(host.pid, 'SIGKILL');
      } catch {
        // It has just gone.
      }
    }
    return this.#settle(entry, this.#endRange, verdict);
  }

  async #settle(entry: Entry, endRange: EndRange, verdict?: Untimed): Promise<Outcome> {
    const {id, seq, createdAt, heading, host} = entry;
    const {stored, facts, batch, request} = await this.#journal.use(store => ({
      stored: store.outcome(id),
      ...store.factsAfter(id, 0),
      request: store.request(id),
    }));
    if (stored) return stored;
    if (!request) throw invalid(`The call ${id} has been pruned.`);
    const arbiter = fold([{type: 'accepted', at: 0, id, provider: heading.provider}, ...facts]);
    const ranges = new OpenRanges();
    for (const fact of facts) ranges.add(fact);
    const added: Fact[] = [];
    const add = (untimed: Untimed): void => {
      const fact = {...untimed, at: Math.max(Date.now() - createdAt, facts.at(-1)?.at ?? 0)};
      added.push(fact);
      arbiter.add(fact);
      ranges.add(fact);
    };

    add({type: 'host-lost'});
    if (verdict) add(verdict);
    const endings = await Promise.all([...ranges.values()].map(range => endRange(range, request.teardownMs)));
    for (const fact of endings.flat()) add(fact);
    const {schema} = request.setup;
    if (arbiter.awaitsCheck && schema) {
      const check = await checkAnswer(arbiter.transcript.details.text, value => compileSchema(schema).validate(value));
      add({type: 'checked', ...check});
    }
    add({type: 'settled'});

    const {outcome} = arbiter;
    // A host that woke meanwhile may have launched a range that we have not ended.
    const write = (store: Store): Outcome | undefined =>
      store.factsAfter(id, batch).facts.some(({type}) => type === 'launch')
        ? undefined
        : store.settle(seq, [toJson(added)], outcome, ranges.values());
    const settled = await this.#journal
      .use(store => store.transaction(() => write(store)))
      .catch(error => unrecorded(outcome, error));
    removeSocket(this.#journal.folder, host.socket);
    return settled ?? this.#settle(entry, endRange, verdict);
  }
}
