import {shareOf} from '../base/budget.js';
import {CallFailure, messageOf} from '../base/errors.js';
import type {Outcome} from '../outcome/outcome.js';
import {adviceOnRepeat, claim, requireRoom} from '../registry/admission.js';
import type {HostedCalls} from '../registry/hosted-calls.js';
import {RemoteCall} from '../registry/remote-call.js';
import type {StoredCalls} from '../registry/stored-calls.js';
import {fingerprintOf, mayWrite} from '../request/spec.js';
import type {Entry} from '../store/entry.js';
import type {Scope} from './scope.js';

/**
 * Makes the call known to other processes: it is reachable, recorded and guarded. If another call has its id, it waits for that
 * one instead, and gives its outcome.
 */
export async function admit(scope: Scope): Promise<Outcome | undefined> {
  const {call, spec, decided} = scope;
  const {system, slots, hosted} = call.shared;
  if (!hosted) return undefined;
  const {stored} = hosted;
  const {admittedAs, caveat, queued} = call.beginning;
  const createdAt = system.clock.date() - (queued?.ageMs ?? 0);
  await system.timeSlice.admit();
  // First, so that a call can answer for its name from the moment that it has it.
  const serial = hosted.add(call, admittedAs?.serial);
  scope.defer(() => hosted.remove(serial));
  if (spec.name === undefined && spec.approvals !== 'ask') void warnIfDeaf(scope, hosted);
  else await requireListening(scope, hosted);

  const host = admittedAs ?? (await hosted.hostFor(serial, shareOf({ms: spec.teardownMs}, 'rung')));
  const follows = call.beginning.turn && (await call.beginning.turn.recordedBefore(scope));
  const writer = {id: spec.id, spec, host, createdAt, fingerprint: fingerprintOf(spec), follows};
  if (!spec.needsRecord || spec.batch) await confirmRoom(scope);
  const refuse = (failure: CallFailure): never => {
    // A verdict that came first would hide why the call never began.
    if (decided.isOpen && failure.code === 'JOURNAL_UNAVAILABLE') call.warn(failure.message);
    throw failure;
  };
  const known = spec.needsRecord && !admittedAs && (await claim(writer, stored, slots, decided).catch(refuse));
  if (known) {
    hosted.remove(serial);
    return join(scope, known, stored);
  }
  call.recorder?.begin(writer);
  call.admission.open('admitted');
  if (caveat) call.warn(caveat);
  return undefined;
}

/** Also for after a wait, in which another call may have left processes in the folder. A journal that fails stops nothing. */
export async function confirmRoom(scope: Scope): Promise<void> {
  const {hosted, slots} = scope.call.shared;
  try {
    if (hosted && (slots || mayWrite(scope.spec)))
      await scope.until(requireRoom(scope.spec, hosted.socket, hosted.stored, slots, scope.decided));
  } catch (error) {
    if (error instanceof CallFailure) throw error;
  }
}

/** A journal that cannot be used at all has a warning of its own. */
async function warnIfDeaf({call}: Scope, {stored, socket}: HostedCalls): Promise<void> {
  const deafness = await stored
    .waiting({lockMs: 0, isBounded: true})
    .listen(socket)
    .catch(() => undefined);
  if (deafness) call.warn(`Other processes cannot reach this call: ${deafness}.`);
}

async function requireListening(scope: Scope, {stored, socket}: HostedCalls): Promise<void> {
  const refuse = (error: unknown): never => {
    throw new CallFailure('JOURNAL_UNAVAILABLE', messageOf(error));
  };
  const deafness = await stored.waiting({until: scope.decided}).listen(socket).catch(refuse);
  if (deafness)
    throw new CallFailure(
      'JOURNAL_UNAVAILABLE',
      `A ${scope.spec.name === undefined ? 'call that asks' : 'named call'} must be reachable, but ${deafness}.`,
    );
}

/** The joiner's own signal and deadline end only this wait. */
async function join(scope: Scope, entry: Entry, calls: StoredCalls): Promise<Outcome | undefined> {
  const {call} = scope;
  call.admission.open('joiner');
  scope.note({type: 'joined'});
  const other = new RemoteCall(entry, calls);
  try {
    const outcome = await other.follow(scope.decided, call.emit, call.beginning.onFact);
    const advice = outcome && adviceOnRepeat(entry);
    if (advice) call.emit({type: 'notice', code: 'repeated-id', message: advice});
    if (outcome) return outcome;
  } catch (error) {
    scope.log.fail(new CallFailure('JOURNAL_UNAVAILABLE', messageOf(error)));
  }
  const {text, sessionId} = other.heard.transcript.details;
  scope.note({type: 'answer', text});
  if (sessionId !== undefined) scope.note({type: 'session', sessionId});
  scope.note({type: 'caveat', message: `Only this wait has ended. The call ${entry.id} goes on in its own host.`});
  return undefined;
}
