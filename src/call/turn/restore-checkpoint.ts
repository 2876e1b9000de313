import {CallFailure, messageOf} from '../../base/errors.js';
import {checkAnswer} from '../../log/answer-check.js';
import {frozen, type Spec} from '../../request/spec.js';
import {type Checkpoint, placeSession} from '../checkpoint.js';
import type {Scope} from '../scope.js';
import {briefed, resumed} from './prompts.js';

const ANEW = 'so the agent goes on from the files and a briefing';

/** Goes on from where a call stood on another machine. */
export class CheckpointRestorer {
  /** The checkpoint, until all of it is the call's own. */
  pending: Checkpoint | undefined;
  readonly checkpoint: Checkpoint;
  #sessionId: string | undefined;

  constructor(checkpoint: Checkpoint) {
    this.checkpoint = checkpoint;
    this.pending = checkpoint;
  }

  /** The patch goes in after the first snapshot, so that the call's changes include it. */
  async restore(scope: Scope): Promise<void> {
    const {pending} = this;
    if (!pending) return;
    await scope.until(putInPatch(scope, pending));
    this.#sessionId = await scope.until(putInSession(scope, pending));
    if (scope.decided.isOpen) return;
    this.pending = undefined;
    const {past} = pending;
    if (!past) return;
    // A turn that had completed gets its verdict from this fact, and no agent is started for it.
    const ofTurn = past.hasCompleted && {sessionId: this.#sessionId};
    scope.note({type: 'moved', ...past, ...ofTurn, resumes: this.#sessionId !== undefined});
    const {task, system} = scope.call;
    if (task.validator) await checkAnswer(scope.log, task.validator, system);
  }

  /** Tells the agent of the move. */
  adapt({call, spec, log}: Scope): Spec {
    // A retry that resumes, or a fallback, has a prompt of its own.
    if (!this.checkpoint.past || spec.prompt !== call.task.spec.prompt) return spec;
    const {retry} = log.history.stage;
    if (retry?.kind === 'without-session') call.warn(`The session ${this.#sessionId} did not resume here, ${ANEW}.`);
    return withNewPlace(!retry && this.#sessionId !== undefined ? resumed(spec, this.#sessionId) : briefed(call, spec));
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

function withNewPlace(spec: Spec): Spec {
  const files = spec.worktree ? ' The changes to its files came along, but for those that git ignores.' : '';
  const place = `This task has moved to another machine, where its folder is ${spec.setup.cwd}.${files} No process came along.`;
  return frozen({...spec, prompt: `${place}\n\n${spec.prompt}`});
}
