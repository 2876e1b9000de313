import type {Entry} from '../../journal/entry.js';
import {hostOf} from '../../process/host.js';
import {claim, requireRoom} from '../../remote/admission.js';
import {RemoteCall} from '../../remote/remote-call.js';
import {type Address, takeOrders} from '../../remote/socket.js';
import type {StoredCalls} from '../../remote/stored-calls.js';
import {mayWrite} from '../../request/spec.js';
import {CallFailure, messageOf} from '../../settlement/errors.js';
import {shareOf} from '../../time/budget.js';
import type {Scope, Step} from '../scope.js';

/** Makes the call known to other processes: it is reachable, recorded and guarded. Or it joins the call that has its id. */
export const admit =
  (calls: StoredCalls): Step =>
  async (scope, next) => {
    const {call, spec} = scope;
    const {system, slots} = call.shared;
    const createdAt = system.clock.date();
    await system.timeSlice.admit();
    const address = {stateDir: calls.store.folder, name: call.admittedAs?.socket ?? system.newToken()};
    // First, so that a call can answer for its name from the moment that it has it.
    const deafness = await listen(scope, address);
    if (deafness && spec.name !== undefined)
      throw new CallFailure('JOURNAL_UNAVAILABLE', `A named call must be reachable, but ${deafness}.`);

    const identityMs = shareOf({ms: spec.teardownMs}, 'rung');
    const host = call.admittedAs ?? {...(await hostOf(process.pid, system, identityMs)), socket: address.name};
    const writer = {id: spec.id, spec, host, createdAt};
    if (!spec.needsRecord) await confirmRoom(scope);
    const known = spec.needsRecord && !call.admittedAs && (await claim(writer, calls, slots, scope.decided));
    if (known) return join(scope, known, calls);

    call.recorder?.begin(writer);
    call.admission.open('admitted');
    if (deafness) scope.note({type: 'caveat', message: `Other processes cannot reach this call: ${deafness}.`});
    // The guardian settles the call even while it has no range.
    system.platform.guardian.watch({token: address.name, teardownMs: spec.teardownMs, stateDir: address.stateDir});
    scope.defer(() => system.platform.guardian.release(address.name));
    await next();
  };

/** Also for after a wait, in which another call may have left processes in the folder. A journal that fails stops nothing. */
export async function confirmRoom(scope: Scope): Promise<void> {
  const {calls, slots} = scope.call.shared;
  try {
    if (calls && (slots || mayWrite(scope.spec))) await scope.until(requireRoom(scope.spec, calls, slots));
  } catch (error) {
    if (error instanceof CallFailure) throw error;
  }
}

/** Gives the reason if it cannot. */
async function listen(scope: Scope, address: Address): Promise<string | undefined> {
  const {call} = scope;
  try {
    const stopListening = await takeOrders(address, call, call.system);
    scope.defer(stopListening);
    void call.admission.opened.then(how => how === 'joiner' && stopListening());
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** The joiner's own signal and deadline end only this wait. */
async function join(scope: Scope, entry: Entry, calls: StoredCalls): Promise<void> {
  const {call} = scope;
  call.admission.open('joiner');
  const other = new RemoteCall(entry, calls);
  try {
    call.outcomeOfSameId = await other.follow(scope.decided, call.emit);
  } catch (error) {
    scope.log.fail(new CallFailure('JOURNAL_UNAVAILABLE', messageOf(error)));
  }
  if (call.outcomeOfSameId) return;
  const {text, sessionId} = other.heard.transcript.details;
  scope.note({type: 'answer', text});
  if (sessionId !== undefined) scope.note({type: 'session', sessionId});
  scope.note({type: 'caveat', message: `Only this wait has ended. The call ${entry.id} goes on in its own host.`});
}
