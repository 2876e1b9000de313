import {messageOf} from '../../base/errors.js';
import {endKeptAgent} from '../../registry/kept-agents.js';
import {RemoteCall} from '../../registry/remote-call.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import type {Entry} from '../../store/entry.js';
import type {Scope} from '../scope.js';

/**
 * Waits until no earlier call works in the session to resume, and no living session keeps an agent in it. An agent that is resumed
 * twice at once loses one of the turns.
 */
export async function awaitSession(scope: Scope): Promise<void> {
  const {call} = scope;
  const session = call.spec.setup.resume ?? call.conversation.value?.takenUp?.sessionId;
  // A session that came with a checkpoint is this call's own copy.
  if (session === undefined || call.restorer) return;
  const calls = call.shared.hosted?.stored;
  const unknown = (error: unknown): void =>
    call.warn(`Another call may be working in this session. ${messageOf(error)}`);
  await (calls ? awaitStored(scope, session, calls).catch(unknown) : awaitOwn(scope, session));
}

/** Of any host. The journal's order is the order of the turns, so no two calls wait for each other. */
async function awaitStored(scope: Scope, session: string, calls: StoredCalls): Promise<void> {
  scope.call.recorder?.announce();
  const look = (): Promise<Entry | undefined> => scope.until(calls.store.earlierInSession(session, scope.spec.id));
  for (let earlier = await look(); earlier; earlier = await look()) {
    scope.note({type: 'queued', waitsFor: `the call ${earlier.id} to end`});
    if (!(await new RemoteCall(earlier, calls).followFacts(scope.decided))) return;
    // A journal that cannot be written still shows a recovered call as unsettled.
    if ((await scope.until(calls.store.entry(earlier.id)))?.state !== 'settled') break;
  }
  if (scope.call.beginning.turn?.session.keeper.hasAgent || scope.decided.isOpen) return;
  for (const kept of (await scope.until(calls.store.keptAgents(session))) ?? [])
    await scope.until(endKeptAgent(kept, calls, scope.decided));
}

/** A bridge with no journal knows only its own calls. */
async function awaitOwn(scope: Scope, session: string): Promise<void> {
  const {call} = scope;
  const running = [...call.shared.running];
  for (const other of running.slice(0, running.indexOf(call))) {
    if (![other.task.spec.setup.resume, other.log.history.transcript.sessionId].includes(session)) continue;
    scope.note({type: 'queued', waitsFor: `the call ${other.task.spec.id} to end`});
    await scope.until(other.settled.opened);
  }
  const ending = scope.decided.isOpen
    ? undefined
    : call.shared.keepers?.endIn(session, call.beginning.turn?.session.keeper);
  if (ending) await scope.until(ending);
}
