// One attempt of the activity: a call of the bridge, from the newest save. The bridge decides how it ends.

import {hostname} from 'node:os';
import {ApplicationFailure, CancelledFailure, Context, type Info} from '@temporalio/activity';
import {systemClock} from '../../base/clock.js';
import {BridgeError, messageOf} from '../../base/errors.js';
import type {Bridge, Call, CallRequest, Checkpoint, Outcome} from '../../index.js';
import type {Policy} from '../../request/policy.js';
import {AttemptSaves} from './attempt-saves.js';
import {elapsedOf} from './elapsed.js';
import {type Waited, waitedAfter} from './pause.js';
import {forPayload} from './payload.js';
import {keepSaving} from './saver.js';
import {nameOf, type Saves} from './saves.js';
import type {AgentOutcome, AgentRequest} from './types.js';

const BEAT_MS = 250;

type Worker = {bridge: Bridge; saves: Saves; policy: Policy};
type Attempt = Worker & {context: Context; own: AttemptSaves; call?: Call};

export async function runAttempt(request: AgentRequest, worker: Worker): Promise<AgentOutcome> {
  const context = Context.current();
  const {namespace, workflowExecution, activityRunId, activityId} = context.info;
  const name = nameOf('call', namespace, workflowExecution?.runId ?? activityRunId, activityId);
  const attempt: Attempt = {...worker, context, own: new AttemptSaves(worker.saves, name, context.info)};
  const stopBeating = beat(attempt);
  try {
    return await run(request, attempt);
  } catch (error) {
    if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
    if (error instanceof BridgeError && error.code === 'CLOSED') throw moveOn('The worker was stopped.');
    throw ApplicationFailure.nonRetryable(messageOf(error), error instanceof BridgeError ? error.code : 'INTERNAL');
  } finally {
    stopBeating();
  }
}

async function run(asked: AgentRequest, attempt: Attempt): Promise<AgentOutcome> {
  const {bridge, saves, context, own} = attempt;
  const {workflowExecution, namespace} = context.info;
  const {maxWaitMs = 0, ...request} = attempt.policy.admit(asked);
  const newest = await own.begin().catch(error => lackOfStore(error, !isFirst(context.info)));
  // Its worker was lost between the end of the call and the report of it.
  if (newest?.outcome) return forPayload(newest.outcome, newest.key);
  const earlier =
    request.resume &&
    (await saves
      .read(nameOf('session', namespace, request.provider, request.resume))
      .catch(error => lackOfStore(error, true)));
  const checkpoint = newest?.checkpoint ?? (earlier ? ofEarlierCall(earlier.checkpoint, request) : undefined);

  const elapsedMs = await elapsedOf(context, systemClock);
  const call = bridge.start(
    {
      label: workflowExecution?.workflowId,
      ...goingOn(request, checkpoint),
      timeoutMs: Math.max(1, Math.ceil(request.timeoutMs + (own.waited?.ms ?? 0) - elapsedMs)),
      signal: context.cancellationSignal,
    },
    {checkpoint},
  );
  attempt.call = call;
  const [outcome, warnings] = await Promise.all([
    call.outcome,
    keepSaving(call, taken => own.write({checkpoint: taken})),
  ]);
  const now = context.info.scheduledTimestampMs + elapsedMs + outcome.timings.totalMs;
  const waited = waitedAfter(outcome, own.waited, maxWaitMs, now);
  return finish({...outcome, warnings: [...outcome.warnings, ...warnings]}, call, attempt, waited);
}

/** A call that may write gets a worktree, so that two attempts never share a folder. */
function goingOn(request: CallRequest, checkpoint: Checkpoint | undefined): CallRequest {
  const {permissions = 'read-only', allow = [], prepare, check, worktree, base, review, fallback = []} = request;
  const isApart =
    permissions !== 'read-only' ||
    allow.length > 0 ||
    [prepare, check, base, checkpoint?.work, worktree, review].some(Boolean);
  const place = isApart && {worktree: true, base: checkpoint?.work?.commit ?? base ?? 'HEAD'};
  const successor = fallback.indexOf(checkpoint?.provider ?? '');
  const agent = successor >= 0 && {
    provider: checkpoint?.provider as string,
    fallback: fallback.slice(successor + 1),
    model: undefined,
    resume: undefined,
  };
  return {...request, ...place, ...agent};
}

/** A request with a `base` starts there afresh. */
function ofEarlierCall(checkpoint: Checkpoint | undefined, {base}: CallRequest): Checkpoint | undefined {
  return (
    checkpoint && {provider: checkpoint.provider, session: checkpoint.session, work: base ? undefined : checkpoint.work}
  );
}

/** With `waited`, the call pauses. */
async function finish(ended: Outcome, call: Call, attempt: Attempt, waited: Waited | undefined): Promise<AgentOutcome> {
  const {saves, context, own} = attempt;
  const warnings = [...ended.warnings];
  const warn =
    (lack: string) =>
    (error: unknown): undefined =>
      void warnings.push(`${lack}: ${messageOf(error)}`);
  const isSaved = (saving: Promise<void>, lack: string): Promise<boolean | undefined> =>
    saving.then(() => true, warn(lack));
  const checkpoint = await call.checkpoint().catch(warn('The patch could not be taken'));
  const {work, session, provider, past} = checkpoint ?? {};
  const {worktree, ...changes} = ended.changes ?? {files: []};
  const isWorktreeSpent = worktree !== undefined && work?.hasGaps === false;
  const outcome: AgentOutcome = {
    ...ended,
    text: ended.text || (past?.text ?? ''),
    warnings,
    ...(work && {commit: work.commit, patch: work.patch}),
    ...(isWorktreeSpent && {changes}),
  };
  const discard = async (): Promise<unknown> => isWorktreeSpent && attempt.bridge.discard(ended.id).catch(() => {});

  // Whatever else cancels a call, such as a stop of its worker or Temporal giving this attempt up, is not its end.
  if (ended.turn === 'cancelled' && !context.cancellationDetails?.cancelRequested) {
    if (checkpoint && (await isSaved(own.write({checkpoint}), 'The call could not be saved'))) await discard();
    throw moveOn(`The worker on ${hostname()} gave the call up.`);
  }
  own.waited = waited ?? own.waited;
  if (
    waited &&
    checkpoint &&
    (await isSaved(own.write({checkpoint}), 'The call could not be saved to wait for the reset'))
  ) {
    await discard();
    const {since, until} = waited.pause;
    const message = `It waits for a usage limit to reset, until ${new Date(until).toISOString()}.`;
    throw ApplicationFailure.create({message, type: 'PAUSED', nextRetryDelay: Math.ceil(until - since)});
  }
  if (session) {
    const ofSession = nameOf('session', context.info.namespace, provider, session.id);
    // All attempts share this key, so one that was taken for lost must leave it alone.
    const saving = own.isNewest().then(isNewest => (isNewest ? saves.write(ofSession, {checkpoint}) : undefined));
    await isSaved(saving, 'The session was not saved, so only this worker can resume it');
  }
  const isStored = await isSaved(own.write({outcome}), 'The outcome is not in the store');
  if (isStored) await Promise.all([discard(), own.dropEarlier().catch(() => {})]);
  const payload = forPayload(isStored ? outcome : {...outcome, changes: ended.changes}, isStored ? own.key : undefined);
  if (ended.turn === 'cancelled') throw new CancelledFailure('The call was cancelled.', [payload]);
  return payload;
}

/** After a reset the number is 1 again, but the attempt is scheduled later than the activity. */
function isFirst({attempt, scheduledTimestampMs, currentAttemptScheduledTimestampMs}: Info): boolean {
  return attempt === 1 && currentAttemptScheduledTimestampMs <= scheduledTimestampMs;
}

/** A worker that cannot read what the call has done so far is as good as lost. */
function lackOfStore(error: unknown, isNeeded: boolean): undefined {
  if (isNeeded) throw moveOn(`The worker on ${hostname()} could not read the store: ${messageOf(error)}`);
  return undefined;
}

function moveOn(message: string): ApplicationFailure {
  return ApplicationFailure.retryable(message, 'WORKER_LOST');
}

/** Gives the way to stop. */
function beat(attempt: Attempt): () => void {
  let callOff: () => void;
  const once = (): void => {
    const {call, context} = attempt;
    context.heartbeat({host: hostname(), id: call?.id, state: 'starting', ...call?.progress()});
    callOff = systemClock.after(BEAT_MS, once);
  };
  once();
  return () => callOff();
}
