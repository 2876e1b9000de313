// Where the work stands that `retry` or `land` takes up. The earlier call's own facts say so, however it ended.
import {CallFailure} from '../../base/errors.js';
import type {Past} from '../../outcome/facts.js';
import {History} from '../../outcome/history.js';
import {pastOf} from '../../outcome/past.js';
import {sessionOf} from '../../registry/continuation.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import type {Spec} from '../../request/spec.js';
import type {Entry} from '../../store/entry.js';
import type {Conversation} from './continuation.js';

/** `earlier` are the conversation's settled calls, oldest first. */
export async function takeUp(earlier: Entry[], spec: Spec, calls: StoredCalls): Promise<Omit<Conversation, 'earlier'>> {
  const specs = await Promise.all(earlier.map(({id}) => calls.store.spec(id)));
  const first = Math.max(
    0,
    specs.findLastIndex(each => !each?.continuation?.takesUp),
  );
  const onSameTask = earlier.slice(first).map(({id}) => id);
  const sessionIn = async (entries: Entry[]): Promise<string | undefined> => {
    const session = await sessionOf(entries, calls);
    return session?.provider === spec.provider ? session.sessionId : undefined;
  };
  let isToLand = spec.continuation?.takesUp === 'land';
  // A call that ended before it had got anywhere says nothing, so the one before it counts.
  for (const [back, from] of onSameTask.toReversed().entries()) {
    const found = await pastIn(from, isToLand, calls);
    if (found || (isToLand && from === onSameTask[0])) {
      const past = goingOn(found ?? {text: '', tools: []}, spec, isToLand);
      return {onSameTask, hasHadAgent: true, takenUp: {from, past, sessionId: await sessionIn(earlier)}};
    }
    isToLand ||= specs.at(-1 - back)?.continuation?.takesUp === 'land';
  }
  if (specs[first]?.setup.fork)
    throw new CallFailure(
      'SESSION_NOT_FOUND',
      'The fork never began, so there is nothing to go on with. Fork the conversation again.',
    );
  // The prompt has never gone out, so it does now, in the session that it was meant for.
  const sessionId = specs[first]?.setup.resume ?? (await sessionIn(earlier.slice(0, first)));
  return {onSameTask, hasHadAgent: first > 0, sessionId};
}

/** None if no agent was given the task. A landing can do without the facts, since it checks and reviews all again. */
async function pastIn(id: string, isToLand: boolean, calls: StoredCalls): Promise<Past | undefined> {
  const history = new History();
  let hasFacts = false;
  for await (const {facts} of calls.pages(id)) {
    for (const fact of facts) history.add(fact);
    hasFacts ||= facts.length > 0;
  }
  if (hasFacts) return history.hasPrompted ? pastOf(history) : undefined;
  if (isToLand) return {text: (await calls.outcome(id))?.text ?? '', tools: []};
  const message = `The journal no longer says where the call ${id} stopped, since old facts are pruned. Use "subagent-bridge continue" or "land".`;
  throw new CallFailure('JOURNAL_UNAVAILABLE', message);
}

/** The rounds and the budget are fresh. A check still counts only in a copy, where nobody else works. */
function goingOn({usage: _usage, rounds: _rounds, check, ...past}: Past, spec: Spec, isToLand: boolean): Past {
  // A conflict counts as told only if the turn that was to resolve it has completed, or is about to go on.
  const toldOfConflictAt = past.hasCompleted ? past.toldOfConflictAt : undefined;
  if (isToLand) return {...past, feedback: undefined, toldOfConflictAt, hasCompleted: true, isLanding: true};
  return {...past, ...(spec.worktree && !past.isLanding && check?.command === spec.check && {check})};
}
