import {checkAnswer} from '../call/answer-check.js';
import {compileSchema} from '../call/schema.js';
import {fateOf} from '../process/host.js';
import {tearDown} from '../process/ladder.js';
import {Range, type RangeIdentity} from '../process/range.js';
import type {System} from '../process/system.js';
import {fold} from '../settlement/arbiter.js';
import type {Fact, Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Entry, StoredRequest} from './entry.js';
import {type Journal, unrecorded} from './journal.js';
import {toJson} from './store.js';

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
  async recoverAll(): Promise<Outcome[]> {
    const entries = this.#journal.exists ? await this.#journal.use(store => store.unsettled()) : [];
    const outcomes = await Promise.all(entries.map(entry => this.recover(entry)));
    return outcomes.filter(outcome => outcome !== undefined);
  }

  /** The outcome of an unsettled call whose host is dead. Any other is left alone. */
  async recover(entry: Entry): Promise<Outcome | undefined> {
    const fate = await fateOf(entry.host, this.#system.census.table);
    if (fate === 'alive' || fate === 'unknown') return undefined;
    return this.#settle(entry, fate === 'rebooted' ? endedByReboot : this.#endRange);
  }

  async #settle({id, seq, createdAt, heading}: Entry, endRange: EndRange): Promise<Outcome> {
    const {stored, facts, request} = await this.#journal.use(store => ({
      stored: store.outcome(id),
      facts: store.facts(id),
      request: store.request(id) as StoredRequest,
    }));
    if (stored) return stored;
    const arbiter = fold([{type: 'accepted', at: 0, id, provider: heading.provider}, ...facts]);
    const added: Fact[] = [];
    const add = (untimed: Untimed): void => {
      const fact = {...untimed, at: Math.max(Date.now() - createdAt, facts.at(-1)?.at ?? 0)};
      added.push(fact);
      arbiter.add(fact);
    };

    add({type: 'host-lost'});
    const endings = await Promise.all(openRanges(facts).map(range => endRange(range, request.teardownMs)));
    for (const fact of endings.flat()) add(fact);
    const {schema} = request.setup;
    if (arbiter.awaitsCheck && schema) {
      add({
        type: 'checked',
        ...(await checkAnswer(arbiter.transcript.details.text, value => compileSchema(schema).validate(value))),
      });
    }
    add({type: 'settled'});

    const {outcome} = arbiter;
    return this.#journal
      .use(store => store.transaction(() => store.settle(seq, [toJson(added)], outcome)))
      .catch(error => unrecorded(outcome, error));
  }
}

/** The ranges that were launched and never confirmed empty. */
export function openRanges(facts: Fact[]): RangeIdentity[] {
  const open = new Map<string, RangeIdentity>();
  for (const fact of facts) {
    if (fact.type === 'launch') open.set(fact.token, {token: fact.token});
    if (fact.type === 'identified')
      open.set(fact.token, {token: fact.token, root: {pid: fact.pid, startedAt: fact.startedAt}});
    if (fact.type === 'spawn-failed' || (fact.type === 'range' && fact.range === 'empty')) open.delete(fact.token);
  }
  return [...open.values()];
}
