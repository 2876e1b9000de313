// One attempt of the activity: a call of the bridge, from the newest save. The bridge decides how it ends.
import {hostname} from 'node:os';
import {ApplicationFailure, CancelledFailure, Context, type Info} from '@temporalio/activity';
import type {Bridge} from '../../bridge/api.js';
import {type Checkpoint, checkpointOf} from '../../call/checkpoint.js';
import type {LocalCall} from '../../call/local-call.js';
import type {CallRequest} from '../../request/request.js';
import {BridgeError, messageOf} from '../../settlement/errors.js';
import type {Outcome} from '../../settlement/outcome.js';
import {AttemptSaves} from './attempt-saves.js';
import {type Checked, granted} from './ceiling.js';
import {elapsedOf} from './elapsed.js';
import {forPayload} from './payload.js';
import {keepSaving} from './saver.js';
import {nameOf, type Saves} from './saves.js';
import type {AgentOutcome, AgentRequest} from './types.js';

const BEAT_MS = 250;

type Worker = {bridge: Bridge; saves: Saves; ceiling: Checked};
type Attempt = Worker & {context: Context; own: AttemptSaves; call?: LocalCall};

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
  const request = granted(asked, attempt.ceiling);
  const newest = await own.begin().catch(error => lackOfStore(error, !isFirst(context.info)));
  // Its worker was lost between the end of the call and the report of it.
  if (newest?.outcome) return forPayload(newest.outcome, newest.key);
  const earlier =
    request.resume &&
    (await saves
      .read(nameOf('session', namespace, request.provider, request.resume))
      .catch(error => lackOfStore(error, true)));
  const from = newest?.checkpoint ?? (earlier ? ofEarlierCall(earlier.checkpoint, request) : undefined);

  const elapsedMs = await elapsedOf(context, bridge.internal.system.clock);
  const task = bridge.internal.accept({
    label: workflowExecution?.workflowId,
    ...goingOn(request, from),
    timeoutMs: Math.max(1, Math.ceil(request.timeoutMs - elapsedMs)),
    signal: context.cancellationSignal,
  });
  const handle = bridge.internal.begin(task, {checkpoint: from});
  const call = bridge.internal.local(handle.id) as LocalCall;
  attempt.call = call;
  const [outcome] = await Promise.all([handle.outcome, keepSaving(call, checkpoint => own.write({checkpoint}))]);
  return finish(outcome, call, attempt);
}

/** A call that may write gets a worktree, so that two attempts never share a folder. */
function goingOn(request: CallRequest, from: Checkpoint | undefined): CallRequest {
  const {permissions = 'read-only', allow = [], prepare, check, worktree, base, fallback = []} = request;
  const isApart =
    permissions !== 'read-only' || allow.length > 0 || Boolean(prepare ?? check ?? base ?? from?.work) || worktree;
  const place = isApart && {worktree: true, base: from?.work?.commit ?? base ?? 'HEAD'};
  const successor = fallback.indexOf(from?.provider ?? '');
  const agent = successor >= 0 && {
    provider: from?.provider as string,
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

async function finish(ended: Outcome, call: LocalCall, attempt: Attempt): Promise<AgentOutcome> {
  const {saves, context, own} = attempt;
  const warnings = [...ended.warnings];
  const warn =
    (lack: string) =>
    (error: unknown): undefined =>
      void warnings.push(`${lack}: ${messageOf(error)}`);
  const isSaved = (saving: Promise<void>, lack: string): Promise<boolean | undefined> =>
    saving.then(() => true, warn(lack));
  const checkpoint = await checkpointOf(call).catch(warn('The patch could not be taken'));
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
  const {clock} = attempt.bridge.internal.system;
  let callOff: () => void;
  const once = (): void => {
    const {log, task} = attempt.call ?? {};
    const {transcript, isDecided, stage, hasPrompted, provider} = log?.history ?? {};
    const state = isDecided ? 'stopping' : stage?.name === 'check' ? 'checking' : hasPrompted ? 'running' : 'starting';
    const progress = {
      sessionId: transcript?.sessionId,
      usage: transcript?.usage,
      openTools: transcript?.openTools.size,
    };
    attempt.context.heartbeat({host: hostname(), id: task?.spec.id, provider, state, ...progress});
    callOff = clock.after(BEAT_MS, once);
  };
  once();
  return () => callOff();
}
