// Whether a call may begin beside the calls of all other hosts: its id, its name, and room for it.

import {Latch} from '../base/clock.js';
import {CallFailure, messageOf} from '../base/errors.js';
import {mayWrite, type Spec} from '../request/spec.js';
import type {Entry} from '../store/entry.js';
import {packed} from '../store/packed-specs.js';
import type {NewWriter, Writer} from '../store/store.js';
import {recoverAll} from './recovery.js';
import {forceAdvice, RemoteCall} from './remote-call.js';
import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

/** The places of a bridge. `hold` gives a reason if these calls' ranges take them all. */
export type Capacity = {hold(ids: string[]): string | undefined};

/**
 * Makes the call's row, or gives the call that is this same request under this id. Otherwise it throws a `CallFailure`,
 * and nothing is stored.
 */
export async function claim(
  writer: NewWriter,
  calls: StoredCalls,
  capacity: Capacity | undefined,
  until?: Latch<unknown>,
): Promise<Entry | undefined> {
  const store = calls.waiting({until});
  const stop = until ?? new Latch();
  const {spec, host} = writer;
  const withdraw = withdrawing([spec.id], host, calls);
  try {
    // Each round after the first follows another process's claim, or a holder that has just been settled.
    for (;;) {
      const concurrent = await store.concurrentCallOf({id: spec.id, name: spec.name});
      if (concurrent?.id === spec.id) return sameRequest(writer, concurrent);
      if (concurrent) {
        await freeName(spec, concurrent, calls, stop);
        continue;
      }
      await stop.unless(requireRoom(spec, host.socket, calls, capacity, until));
      if (!(await store.claim(writer).catch(withdraw))) return undefined;
    }
  } catch (error) {
    throw error instanceof CallFailure ? error : new CallFailure('JOURNAL_UNAVAILABLE', messageOf(error));
  }
}

/** Makes the rows of all these calls, or throws and makes none. */
export async function claimBatch(
  first: Pick<Writer, 'host' | 'createdAt'>,
  specs: Spec[],
  calls: StoredCalls,
): Promise<void> {
  const all = packed(specs);
  const withdraw = withdrawing(
    specs.map(({id}) => id),
    first.host,
    calls,
  );
  for (;;) {
    const holder = await calls.store.claimBatch(first, all).catch(withdraw);
    if (!holder) return;
    await freeName({name: all.first?.batch?.name}, holder, calls, new Latch());
  }
}

/** A claim that got no reply may yet be made, and would then be a row without a call. */
function withdrawing(ids: string[], host: Writer['host'], calls: StoredCalls): (error: unknown) => never {
  const write = (): Promise<void> => calls.waiting({lockMs: 0, isBounded: true}).withdraw(ids, host);
  return error => {
    write().catch(() => calls.failedWrites.retryLater(write, write));
    throw error;
  };
}

/** Throws `NO_CAPACITY` if processes that could not be ended hold every place, or the folder that the call would write in. */
export async function requireRoom(
  spec: Spec,
  ownSocket: string,
  calls: StoredCalls,
  capacity: Capacity | undefined,
  until: Latch<unknown> | undefined,
): Promise<void> {
  const {setup} = spec;
  const writes = mayWrite(spec);
  if (!capacity && !writes) return;
  // The range of a dead host is unconfirmed too, until it has been ended.
  const others = await calls.waiting({until}).underWayBeside(ownSocket);
  await recoverAll(capacity ? others : others.filter(({heading}) => heading.cwd === setup.cwd), calls);
  const survivors = await survivorsIn(calls, {until});
  const occupant = writes ? survivors.find(({cwd}) => cwd === setup.cwd) : undefined;
  const message =
    capacity?.hold(survivors.map(({id}) => id)) ??
    (occupant &&
      `Processes of the call ${occupant.id} could not be ended, and may still be changing ${setup.cwd}. "subagent-bridge show" names them; end them by hand.`);
  if (message) throw new CallFailure('NO_CAPACITY', message);
}

/** For a repeated id. `entry` is the other call as it was found. */
export function adviceOnRepeat({id, ending}: Entry): string | undefined {
  if (ending?.ok !== false) return undefined;
  return `The call ${id} had failed before, and was not run again. "subagent-bridge retry ${id}" goes on from where it stopped.`;
}

function sameRequest({id, fingerprint}: Writer, entry: Entry): Entry {
  if (entry.fingerprint === fingerprint) return entry;
  const message = `The id "${id}" belongs to another request. Use a new id, or repeat that request exactly.`;
  throw new CallFailure('ID_CONFLICT', message);
}

/** A name is free only once its holder is settled. */
async function freeName(
  {name}: Pick<Spec, 'name'>,
  holder: Entry,
  calls: StoredCalls,
  stop: Latch<unknown>,
): Promise<void> {
  const {id, state, host} = holder;
  const found = await stop.unless(new RemoteCall(holder, calls).insistOn('probe', stop));
  if (found !== 'settled') {
    const fix = found === 'elsewhere' ? forceAdvice(id) : 'Wait for it, or cancel it.';
    const message = `The name "${name}" is held by the call ${id} (${state}, host ${host.pid}). ${fix}`;
    throw new CallFailure('NAME_HELD', message);
  }
  if ((await calls.waiting({until: stop}).entry(id))?.state !== 'settled')
    throw new Error(`The call ${id} could not be settled in the journal.`);
}
