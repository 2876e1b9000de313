import {BridgeError, CallFailure} from '../../base/errors.js';
import {lackOfSession, sessionOf} from '../../registry/continuation.js';
import {RemoteCall} from '../../registry/remote-call.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import {survivorsIn} from '../../registry/survivors.js';
import type {Continuation} from '../../request/spec.js';
import type {Entry} from '../../store/entry.js';
import {confirmRoom} from '../admit.js';
import type {Scope} from '../scope.js';
import type {GoingOn} from '../turn/go-on.js';
import {takeUp} from './take-up.js';

/** What a call takes over from its conversation. */
export type Conversation = {
  /** The ids of the calls that went before it, oldest first, and of those that worked on the same prompt. */
  earlier: string[];
  onSameTask: string[];
  hasHadAgent: boolean;
  /** To give the prompt in. There is none if the work is `takenUp` where it had stopped. */
  sessionId?: string;
  takenUp?: GoingOn;
};

/** For `continue`, `retry` and `land`: waits for the earlier calls of the conversation, and takes their session. */
export async function awaitConversation(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  const conversation =
    spec.continuation && (await scope.until(afterEarlier(scope, spec.continuation, call.stored).catch(explain)));
  if (!conversation) return;
  call.conversation.open(conversation);
  await confirmRoom(scope);
}

async function afterEarlier(
  scope: Scope,
  {after, conversation, takesUp}: Continuation,
  calls: StoredCalls,
): Promise<Conversation | undefined> {
  const {call, spec, decided} = scope;
  // The journal's order is the order of the turns.
  const members = await calls.waiting({until: decided}).conversation(conversation);
  const earlier = members.slice(
    0,
    Math.max(
      0,
      members.findIndex(({id}) => id === spec.id),
    ),
  );
  for (const entry of earlier.filter(({state}) => state !== 'settled')) {
    scope.note({type: 'queued', waitsFor: `the call ${entry.id} to end`});
    if (!(await new RemoteCall(entry, calls).followFacts(decided))) return undefined;
  }
  await refuseSurvivors(earlier, calls);
  const ids = earlier.map(({id}) => id);
  if (takesUp) return {earlier: ids, ...(await takeUp(earlier, spec, calls))};
  const session = await sessionOf(earlier, calls);
  if (!session) throw new CallFailure('SESSION_NOT_FOUND', lackOfSession(after));
  if (session.provider !== spec.provider) {
    const message = `${session.provider} has taken the conversation over from ${spec.provider} meanwhile. Continue it again.`;
    throw new CallFailure('SESSION_NOT_FOUND', message);
  }
  const last = earlier.at(-1);
  if (last && last.heading.cwd !== spec.setup.cwd)
    call.warn(`The conversation was in ${last.heading.cwd}, and goes on in ${spec.setup.cwd}.`);
  return {sessionId: session.sessionId, earlier: ids, onSameTask: [], hasHadAgent: true};
}

async function refuseSurvivors(earlier: Entry[], calls: StoredCalls): Promise<void> {
  const left = (await survivorsIn(calls)).find(({id}) => earlier.some(entry => entry.id === id));
  if (!left) return;
  const message = `Processes of the call ${left.id} could not be ended, and may still be at work in this conversation. "subagent-bridge show" names them; end them by hand.`;
  throw new CallFailure('NO_CAPACITY', message);
}

function explain(error: unknown): never {
  throw error instanceof BridgeError ? new CallFailure('JOURNAL_UNAVAILABLE', error.message) : error;
}
