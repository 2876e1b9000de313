// Settles the call of a host that has died, does not answer, or cannot be judged from here.

import pMap from 'p-map';
import {invalid} from '../base/errors.js';
import {CallLog} from '../log/call-log.js';
import {withoutArguments} from '../log/secrets.js';
import {type EndRange, settle} from '../log/settle.js';
import type {Fact, RangeFinding, Untimed} from '../outcome/facts.js';
import type {Outcome} from '../outcome/outcome.js';
import {type Fate, fateOf, kill} from '../process/host.js';
import {endRange} from '../process/ladder.js';
import {validatorOf} from '../request/schema.js';
import {rowsAtOnce, sendable} from '../store/backlog.js';
import type {Entry} from '../store/entry.js';
import {guardAfterHost, leftUnguarded} from './planted-paths.js';
import {agentWorkIn, recordChanges} from './record-changes.js';
import {PROBE_MS} from './socket.js';
import type {StoredCalls} from './stored-calls.js';

const TAKEOVER_LOCK_MS = 250;
/** Beyond a call's own bound, after which a host that cannot be judged is taken for lost. */
const OVERDUE_MS = 60_000;

const NOTHING = {evidence: [], reaped: [], survivors: []};
/** After a reboot nothing is left, and the recorded pids are strangers'. */
const REBOOTED: RangeFinding = {...NOTHING, range: 'empty', evidence: ['reboot']};
const ELSEWHERE: RangeFinding = {
  ...NOTHING,
  range: 'unobservable',
  doubt: 'its host was on another machine or in a container',
};

type Recovering = {
  /** In place of looking it up. */
  fate?: Fate;
  /** Settles a call that cannot be judged from here, however young it is. */
  force?: boolean;
  /** Replaces the usual way to end a range. */
  endRange?: EndRange;
};

/** Gives the outcomes of the calls that it found without a host. */
export async function recoverAll(entries: Entry[], calls: StoredCalls, how: Recovering = {}): Promise<Outcome[]> {
  const fates = new Map<string, Promise<Fate>>();
  const recoverOne = async (entry: Entry): Promise<Outcome | undefined> => {
    const {host} = entry;
    const fate = how.fate ?? fates.get(host.socket) ?? fateOf(host, calls.system.platform);
    fates.set(host.socket, Promise.resolve(fate));
    return recover(entry, calls, {...how, fate: await fate});
  };
  // A queued call has no process that must be ended in time, and a batch has thousands.
  const [queued, others] = [true, false].map(is => entries.filter(({state}) => (state === 'queued') === is));
  const outcomes = await Promise.all([
    pMap(others ?? [], recoverOne),
    pMap(queued ?? [], recoverOne, {concurrency: 16}),
  ]);
  return outcomes.flat().filter(outcome => outcome !== undefined);
}

/** The outcome of an unsettled call whose host is lost. Any other is left alone. */
export async function recover(entry: Entry, calls: StoredCalls, how: Recovering = {}): Promise<Outcome | undefined> {
  const {socket, serial} = entry.host;
  const fate = how.fate ?? (await fateOf(entry.host, calls.system.platform));
  if (fate === 'alive' || (fate === 'unknown' && !how.force && !(await isLongOverdue(entry, calls)))) return undefined;
  // A host elsewhere may only have slept. And a dead one's socket closes once its last words are stored.
  const order = (order: 'probe' | 'cancel'): Promise<unknown> =>
    calls
      .waiting({lockMs: 0})
      .sendOrder(socket, {order, serial}, PROBE_MS)
      .catch(() => undefined);
  const isForced = fate === 'unknown' && how.force;
  if (!isForced && (await order('probe'))) return undefined;
  const outcome = await settleFor(entry, calls, {...how, fate});
  // A silent call would not learn of its outcome until its next write.
  if (isForced) await order('cancel');
  if (fate !== 'unknown') await calls.store.removeSocket(socket).catch(() => {});
  return outcome;
}

export async function isLongOverdue(
  {id, createdAt}: Pick<Entry, 'id' | 'createdAt'>,
  calls: StoredCalls,
): Promise<boolean> {
  const ageMs = calls.system.clock.date() - createdAt;
  const spec = ageMs > OVERDUE_MS ? await calls.store.spec(id) : undefined;
  return spec !== undefined && ageMs > (spec.maxWaitMs ?? 0) + spec.timeoutMs + spec.teardownMs + OVERDUE_MS;
}

/** Settles the call of a host that lives and does not answer. Only a detached worker is killed. */
export async function takeOver(entry: Entry, verdict: Untimed, calls: StoredCalls): Promise<Outcome> {
  const {system} = calls;
  if (entry.host.isWorker) {
    // Before the kill, or the worker's guardian would settle the call as merely lost.
    const row = rowsAtOnce([{...verdict, at: system.clock.date() - entry.createdAt}]);
    await calls
      .waiting({lockMs: TAKEOVER_LOCK_MS})
      .append(entry, row, {state: 'stopping'})
      .catch(() => {});
    await kill(entry.host, system.platform);
  }
  return settleFor(entry, calls, {}, verdict);
}

/** Goes on with the host's log where the journal ends. */
async function settleFor(entry: Entry, calls: StoredCalls, how: Recovering, verdict?: Untimed): Promise<Outcome> {
  const {store, system} = calls;
  const {id, createdAt, host} = entry;
  const [stored, {facts, batch}, spec] = await Promise.all([calls.outcome(id), calls.facts(id), store.spec(id)]);
  if (stored) return stored;
  if (!spec) throw invalid(`The call ${id} has been pruned.`);
  const elapsedMs = Math.max(system.clock.date() - createdAt, facts.at(-1)?.at ?? 0);
  const log = new CallLog(system.clock, spec.teardownMs, elapsedMs);
  log.conceal = spec.setup.mcpServers && withoutArguments;
  log.history.add({type: 'accepted', at: 0, id, provider: spec.provider});
  for (const fact of facts) log.history.add(fact);
  const added: Fact[] = [];
  log.observe(fact => added.push(fact));

  log.add({type: 'host-lost'});
  if (verdict) log.add(verdict);
  const open = log.history.ranges.open.map(({identity}) => ({...identity, folder: spec.setup.cwd}));
  const isUnseen = how.fate === 'unknown';
  const finding = isUnseen ? ELSEWHERE : how.fate === 'rebooted' && REBOOTED;
  // Such a host may also have a range that it has not told of.
  if (finding)
    for (const {token} of isUnseen && open.length === 0 ? [{token: host.socket}] : open)
      log.add({type: 'range', token, ...finding});

  const unheardSince = createdAt + (facts.at(-1)?.at ?? 0);
  // A guardian comes at once, and so does whoever ends a host.
  const lastHeardAt = how.endRange || verdict ? undefined : unheardSince;
  const work = {...agentWorkIn(log, createdAt, system.clock.date()), unheardSince};
  const launchedAt = log.history.launchedAt === undefined ? undefined : createdAt + log.history.launchedAt;
  const seeToFiles = async (): Promise<void> => {
    const warnings = await guardAfterHost(leftUnguarded(facts, createdAt, spec), String(createdAt), log.budget);
    for (const message of warnings) log.add({type: 'caveat', message});
    await recordChanges(id, log, calls, {launchedAt, lastHeardAt, work});
  };
  let hasWoken = false;
  const outcome = await settle(log, system, {
    abandoned: finding ? [] : open,
    endRange: how.endRange ?? ((range, budget) => endRange(range, budget, system)),
    validator: validatorOf(spec),
    // The folder of a host elsewhere may be another than ours of that name.
    recordChanges: isUnseen ? undefined : seeToFiles,
    async store(own, left) {
      // What nobody here can look at again would hold the folder for ever.
      const closing = {...rowsAtOnce(added), ...sendable(own), open: isUnseen ? [] : left};
      const result = await store.settle(entry, {...closing, seenUpTo: batch});
      hasWoken = result === 'launched-since';
      return (result === 'second' && (await calls.outcome(id))) || own;
    },
  });
  // The host has meanwhile launched a range that we have not ended.
  return hasWoken ? settleFor(entry, calls, how, verdict) : outcome;
}
