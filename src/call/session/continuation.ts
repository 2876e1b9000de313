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
import type {SessionTurn} from './living-session.js';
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
  /** An earlier turn of a living session has begun that one. It `isSaved` once the agent has completed a turn in it. */
  ofEarlierTurn?: {isSaved: boolean};
};

/** For `continue`, `retry`, `land` and a session's turn: waits for the earlier calls of the conversation, and takes their session. */
export async function awaitConversation(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  const {turn} = call.beginning;
  const finding = turn
    ? afterEarlierTurns(scope, turn)
    : spec.continuation && afterEarlier(scope, spec.continuation, call.stored);
  const conversation = finding && (await scope.until(finding.catch(explain)));
  if (!conversation) return;
  call.conversation.open(conversation);
  if (!turn?.session.keeper.hasAgent) await confirmRoom(scope);
}

/** The session itself knows where it stands. Only a call with a copy or the like needs the others, such as the user's own `continue`. */
async function afterEarlierTurns(scope: Scope, turn: SessionTurn): Promise<Conversation | undefined> {
  const {call, spec} = scope;
  if (!(await turn.awaitEarlier(scope))) return undefined;
  const {latest} = turn.session;
  const entry = spec.needsRecord ? await call.stored.entry(spec.id, {until: scope.decided}) : undefined;
  const earlier = entry ? await awaitMembers(scope, entry.conversation, call.stored) : [];
  if (!earlier || (!latest && earlier.length === 0)) return undefined;
  if (latest) requireProvider(latest.provider, spec.provider);
  const session = {sessionId: latest?.sessionId ?? spec.setup.resume, ofEarlierTurn: latest};
  return {...session, earlier: earlier.map(({id}) => id), onSameTask: [], hasHadAgent: latest !== undefined};
}

/** Gives the conversation's calls before this one once they have settled, oldest first. */
async function awaitMembers(scope: Scope, conversation: number, calls: StoredCalls): Promise<Entry[] | undefined> {
  const store = calls.waiting({until: scope.decided});
  // The journal's order is the order of the turns. A fork has a place in that, although it is no member.
  const [own, members] = await Promise.all([store.entry(scope.spec.id), store.conversation(conversation)]);
  const earlier = members.filter(({seq}) => seq < (own?.seq ?? 0));
  for (const entry of earlier.filter(({state}) => state !== 'settled')) {
    scope.note({type: 'queued', waitsFor: `the call ${entry.id} to end`});
    if (!(await new RemoteCall(entry, calls).followFacts(scope.decided))) return undefined;
  }
  await refuseSurvivors(earlier, calls);
  return earlier;
}

async function afterEarlier(
  scope: Scope,
  {after, conversation, takesUp}: Continuation,
  calls: StoredCalls,
): Promise<Conversation | undefined> {
  const {call, spec} = scope;
  const earlier = await awaitMembers(scope, conversation, calls);
  if (!earlier) return undefined;
  const ids = earlier.map(({id}) => id);
  if (takesUp) return {earlier: ids, ...(await takeUp(earlier, spec, calls))};
  const session = await sessionOf(earlier, calls);
  if (!session) throw new CallFailure('SESSION_NOT_FOUND', lackOfSession(after));
  requireProvider(session.provider, spec.provider);
  const last = earlier.at(-1);
  if (last && last.heading.cwd !== spec.setup.cwd)
    call.warn(`The conversation was in ${last.heading.cwd}, and goes on in ${spec.setup.cwd}.`);
  return {sessionId: session.sessionId, earlier: ids, onSameTask: [], hasHadAgent: true};
}

function requireProvider(holder: string, asked: string): void {
  const message = `${holder} has taken the conversation over from ${asked} meanwhile. Send this prompt again.`;
  if (holder !== asked) throw new CallFailure('SESSION_NOT_FOUND', message);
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
