import type {Plan} from '../call/plan.js';
import type {Latch} from '../process/clock.js';
import type {System} from '../process/system.js';
import {messageOf} from '../settlement/errors.js';
import type {FailureCode} from '../settlement/outcome.js';
import type {Archive} from './archive.js';
import {type CallHost, type Entry, fingerprintOf} from './entry.js';
import {Remote} from './remote.js';
import type {Store} from './store.js';
import {observeStrays} from './strays.js';

/** `seq` is the call's number. A call that can do without its record has none yet. */
export type Admitted = {is: 'admitted'; host: CallHost; seq?: number};

export type Admission =
  | Admitted
  /** The same request has this id already. */
  | {is: 'known'; entry: Entry}
  | Refusal;

type Refusal = {is: 'refused'; code: FailureCode; message: string};

/** The places of a bridge. `hold` gives a reason if these calls' ranges take them all. */
export type Capacity = {readonly limit: number; hold(ids: string[]): string | undefined};

export type Door = {archive: Archive; system: System; capacity: Capacity};

/** Settles whether a call may begin: its id, its name, and room for it. Nothing is stored for one that may not. Never rejects. */
export async function admit(plan: Plan, host: CallHost, door: Door, stop: Latch): Promise<Admission> {
  const {journal} = door.archive;
  if (!plan.needsRecord)
    return (await stop.unless(lackOfRoom(plan, door).catch(() => undefined))) ?? {is: 'admitted', host};
  try {
    // Each round after the first follows another process's claim, or a holder that has just been settled.
    for (;;) {
      // Reading needs no lock, so a stored outcome can be had from a journal that cannot be written.
      const rival = await journal.use(store => rivalOf(plan, store), {until: stop});
      if (rival?.id === plan.id) return sameId(plan, rival);
      if (rival) {
        const holder = await stop.unless(new Remote(door.archive, door.system).challenge(rival, 'probe', stop));
        if (holder !== 'settled') return nameHeld(plan, rival);
        if ((await door.archive.entry(rival.id))?.state !== 'settled')
          throw new Error(`The call ${rival.id} could not be settled in the journal.`);
        continue;
      }
      const refusal = await stop.unless(lackOfRoom(plan, door));
      if (refusal) return refusal;
      const claim = (store: Store): number | undefined =>
        rivalOf(plan, store) ? undefined : store.insert(plan, host, Date.now());
      const seq = await journal.use(store => store.transaction(() => claim(store)), {until: stop});
      if (seq !== undefined) return {is: 'admitted', host, seq};
    }
  } catch (error) {
    return {is: 'refused', code: 'JOURNAL_UNAVAILABLE', message: messageOf(error)};
  }
}

function rivalOf({id, name}: Plan, store: Store): Entry | undefined {
  return (
    store.entry(id) ??
    (name === undefined ? undefined : store.entries("WHERE name = ? AND state != 'settled'", name)[0])
  );
}

function sameId(plan: Plan, entry: Entry): Admission {
  if (entry.fingerprint === fingerprintOf(plan)) return {is: 'known', entry};
  const message = `The id "${plan.id}" belongs to another request. Use a new id, or repeat that request exactly.`;
  return {is: 'refused', code: 'ID_CONFLICT', message};
}

function nameHeld({name}: Plan, {id, state, host}: Entry): Admission {
  const message = `The name "${name}" is held by the call ${id} (${state}, host ${host.pid}). Wait for it, or cancel it.`;
  return {is: 'refused', code: 'NAME_HELD', message};
}

export async function lackOfRoom(
  {setup, prepare}: Plan,
  {archive, system, capacity}: Door,
): Promise<Refusal | undefined> {
  const isLimited = Number.isFinite(capacity.limit);
  const writes = prepare !== undefined || setup.permissions !== 'read-only';
  if (!(isLimited || writes) || !archive.journal.exists) return undefined;
  // The range of a dead host is unconfirmed too, until it has been ended.
  await archive.recovery.recoverAll(({heading}) => isLimited || heading.cwd === setup.cwd);
  const strays = await observeStrays(archive.journal, system);
  const occupant = writes ? strays.find(({cwd}) => cwd === setup.cwd) : undefined;
  const message =
    capacity.hold(strays.map(({id}) => id)) ??
    (occupant &&
      `Processes of the call ${occupant.id} could not be ended, and may still be changing ${setup.cwd}. "subagent-bridge show" names them; end them by hand.`);
  return message ? {is: 'refused', code: 'NO_CAPACITY', message} : undefined;
}
