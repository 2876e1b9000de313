import {CallFailure, messageOf} from '../../base/errors.js';
import {type Checkpoint, placeSession} from '../checkpoint.js';
import type {Scope} from '../scope.js';
import {ANEW, goOnFrom} from './go-on.js';

/** Goes on from where a call stood on another machine. */
export class CheckpointRestorer {
  /** The checkpoint, until all of it is the call's own. */
  pending: Checkpoint | undefined;
  readonly checkpoint: Checkpoint;

  constructor(checkpoint: Checkpoint) {
    this.checkpoint = checkpoint;
    this.pending = checkpoint;
  }

  /** The patch goes in after the first snapshot, so that the call's changes include it. */
  async restore(scope: Scope): Promise<void> {
    const {pending} = this;
    if (!pending) return;
    await scope.until(putInPatch(scope, pending));
    const sessionId = await scope.until(putInSession(scope, pending));
    if (scope.decided.isOpen) return;
    this.pending = undefined;
    if (pending.past) await goOnFrom(scope, {past: pending.past, sessionId});
  }
}

async function putInPatch({call, spec}: Scope, {work}: Checkpoint): Promise<void> {
  await call.snapshots?.taken;
  if (!work?.patch) return;
  await call.stored.workspaces.putIn(spec.id, work.patch).catch(error => {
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
    if (past && !past.hasCompleted) call.warn(`The call has moved without its session (${messageOf(error)}), ${ANEW}.`);
    return undefined;
  }
}
