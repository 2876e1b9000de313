import type {StoredCalls} from '../../remote/stored-calls.js';
import {frozen, type Spec} from '../../request/spec.js';
import {CallFailure, messageOf} from '../../settlement/errors.js';
import {type Checkpoint, placeSession} from '../checkpoint.js';
import {briefed, resumed} from '../handover.js';
import type {Scope, Step} from '../scope.js';

const ANEW = 'so the agent goes on from the files and a briefing';

/** Goes on from a checkpoint. Its patch goes in after the first snapshot, so that the call's changes include it. */
export function moveIn(from: Checkpoint, calls: StoredCalls): Step {
  let sessionId: string | undefined;
  return async (scope, next) => {
    const {call, spec, log} = scope;
    if (log.arbiter.attempt === 1) {
      await scope.until(putInPatch(scope, from, calls));
      sessionId = await scope.until(putInSession(scope, from));
      if (scope.decided.isOpen) return;
      if (from.past) scope.note({type: 'moved', ...from.past, resumes: sessionId !== undefined});
      call.hasMovedIn = true;
    }
    // A retry that resumes, or a fallback, has a prompt of its own.
    if (!from.past || spec.prompt !== call.task.spec.prompt) return next();
    if (log.arbiter.attempt === 2 && sessionId !== undefined)
      call.warn(`The session ${sessionId} did not resume here, ${ANEW}.`);
    const goingOn =
      log.arbiter.attempt === 1 && sessionId !== undefined ? resumed(spec, sessionId) : briefed(call, spec);
    await next(scope.child(withNewPlace(goingOn)));
  };
}

async function putInPatch({call, spec}: Scope, {work}: Checkpoint, {workspaces}: StoredCalls): Promise<void> {
  if (!work?.patch) return;
  await call.snapshotTaken;
  await workspaces.putIn(spec.id, work.patch).catch(error => {
    throw new CallFailure(
      'PREPARE_FAILED',
      `The changes so far could not be put into the worktree: ${messageOf(error)}.`,
      'worktree',
    );
  });
  if (work.hasGaps) call.warn('The call has moved, and its patch so far lacked a part of its changes.');
}

/** Gives the session that can now be resumed. */
async function putInSession({call}: Scope, {session, past}: Checkpoint): Promise<string | undefined> {
  const {provider, system} = call;
  try {
    if (!session || !provider.supports.includes('resume')) throw new Error('none was saved');
    await placeSession(provider, session, `.draft-${system.random.uuid()}`);
    return session.id;
  } catch (error) {
    if (past) call.warn(`The call has moved without its session (${messageOf(error)}), ${ANEW}.`);
    return undefined;
  }
}

function withNewPlace(spec: Spec): Spec {
  const files = spec.worktree ? ' The changes to its files came along, but for those that git ignores.' : '';
  const place = `This task has moved to another machine, where its folder is ${spec.setup.cwd}.${files} No process came along.`;
  return frozen({...spec, prompt: `${place}\n\n${spec.prompt}`});
}
