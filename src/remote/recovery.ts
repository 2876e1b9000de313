// Settles the call of a host that has died or does not answer.
import type {Entry} from '../journal/entry.js';
import type {Store} from '../journal/store.js';
import {CallLog} from '../log/call-log.js';
import {type EndRange, settle} from '../log/settle.js';
import {fateOf, kill} from '../process/host.js';
import {endRange} from '../process/ladder.js';
import type {System} from '../process/system.js';
import {validatorOf} from '../request/schema.js';
import {invalid} from '../settlement/errors.js';
import type {Fact, Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';

const TAKEOVER_LOCK_MS = 250;

/** `endRange` replaces the usual way to end a range. */
export type Recovering = {store: Store; system: System; endRange?: EndRange};

/** After a reboot nothing is left, and the recorded pids are strangers'. */
const endedByReboot: EndRange = async ({token}) => [
  {type: 'range', token, range: 'empty', evidence: ['reboot'], reaped: [], survivors: []},
];

/** Gives the outcomes of the calls that it found without a host. */
export async function recoverAll(
  using: Recovering,
  matters: (entry: Entry) => boolean = () => true,
): Promise<Outcome[]> {
  const entries = (await using.store.unsettled()).filter(matters);
  const outcomes = await Promise.all(entries.map(entry => recover(entry, using)));
  return outcomes.filter(outcome => outcome !== undefined);
}

/** The outcome of an unsettled call whose host is dead. Any other is left alone. */
export async function recover(entry: Entry, using: Recovering): Promise<Outcome | undefined> {
  const fate = await fateOf(entry.host, using.system.platform);
  if (fate === 'alive' || fate === 'unknown') return undefined;
  return settleFor(entry, fate === 'rebooted' ? {...using, endRange: endedByReboot} : using);
}

/** Settles the call of a host that lives and does not answer. Only a detached worker is killed. */
export async function takeOver(entry: Entry, verdict: Untimed, using: Recovering): Promise<Outcome> {
  const {store, system} = using;
  if (entry.host.isWorker) {
    // Before the kill, or the worker's guardian would settle the call as merely lost. The worker may hold the lock.
    const fact = {...verdict, at: system.clock.date() - entry.createdAt};
    await store.append({...entry}, [fact], {state: 'stopping'}, {ms: TAKEOVER_LOCK_MS}).catch(() => {});
    await kill(entry.host, system.platform);
  }
  return settleFor(entry, using, verdict);
}

/** Goes on with the host's log where the journal ends. */
async function settleFor(entry: Entry, using: Recovering, verdict?: Untimed): Promise<Outcome> {
  const {store, system} = using;
  const {id, createdAt, host} = entry;
  const [stored, {facts, batch}, spec] = await Promise.all([store.outcome(id), store.facts(id), store.spec(id)]);
  if (stored) return stored;
  if (!spec) throw invalid(`The call ${id} has been pruned.`);
  const elapsedMs = Math.max(system.clock.date() - createdAt, facts.at(-1)?.at ?? 0);
  const log = new CallLog(system.clock, spec.teardownMs, elapsedMs);
  log.arbiter.add({type: 'accepted', at: 0, id, provider: spec.provider});
  for (const fact of facts) log.arbiter.add(fact);
  const added: Fact[] = [];
  log.observe(fact => added.push(fact));

  log.add({type: 'host-lost'});
  if (verdict) log.add(verdict);
  let hasWoken = false;
  const outcome = await settle(log, {
    abandoned: log.arbiter.ranges.open.map(({identity}) => identity),
    endRange: using.endRange ?? ((range, budget) => endRange(range, budget, system)),
    validate: validatorOf(spec),
    async store(own, open) {
      const stored = await store.settle({...entry}, {facts: added, outcome: own, open, seenUpTo: batch});
      hasWoken = stored === undefined;
      return stored ?? own;
    },
  });
  // The host has meanwhile launched a range that we have not ended.
  if (hasWoken) return settleFor(entry, using, verdict);
  system.platform.removeSocket(store.folder, host.socket);
  return outcome;
}
