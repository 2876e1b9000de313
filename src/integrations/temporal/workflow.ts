// For workflow code, which can load nothing of Node's.
import {ActivityCancellationType, ApplicationFailure, scheduleActivity} from '@temporalio/workflow';
import {USUAL_TEARDOWN_MS, USUAL_TIMEOUT_MS} from '../../base/usual.js';
import {ACTIVITY, type AgentOutcome, type AgentRequest, NOT_FOR_WORKFLOWS} from './types.js';

export type {AgentOutcome, AgentRequest};

export type RunAgentOptions = {
  /** Default: the workflow's own. */
  taskQueue?: string;
  /** A worker that is silent for this long is taken for lost, and the call moves. Default: 30 s. */
  lostAfterMs?: number;
  /** How often the call may move. Default: 10. */
  maxMoves?: number;
};

/** Temporal refuses a payload over 2 MiB, and the workflow would then be stuck. */
const MAX_REQUEST_BYTES = 1.5 * 2 ** 20;
/** For the last save. */
const STORING_MS = 60_000;
/** Each is an attempt to Temporal. With no reported reset, these last a day. */
const MOST_PAUSES = 100;

/** Gives the outcome, however the agent fared. It throws for a refused request, a cancel, and a call that no worker ended. */
export async function runAgent<Structured = unknown>(
  request: AgentRequest,
  {taskQueue, lostAfterMs = 30_000, maxMoves = 10}: RunAgentOptions = {},
): Promise<AgentOutcome<Structured>> {
  const {timeoutMs = USUAL_TIMEOUT_MS, teardownMs = USUAL_TEARDOWN_MS, maxWaitMs} = request ?? {};
  const numbers = Object.entries({timeoutMs, teardownMs, maxWaitMs: maxWaitMs ?? 1, lostAfterMs, maxMoves});
  const [wrong] =
    numbers.find(([name, value]) => !Number.isFinite(value) || value < (name === 'maxMoves' ? 0 : 1)) ?? [];
  if (wrong) refuse(`\`${wrong}\` must be a positive number.`);
  // A function would be dropped on the way, without a word.
  const unfit = NOT_FOR_WORKFLOWS.find(name => Reflect.get(request ?? {}, name) !== undefined);
  if (unfit) refuse(`A workflow's request cannot have \`${unfit}\`. Leave it out.`);
  if (request?.schema && '~standard' in request.schema) refuse('Give `schema` as a plain JSON Schema.');
  if (new TextEncoder().encode(JSON.stringify(request)).length > MAX_REQUEST_BYTES)
    refuse('The request is larger than Temporal carries. Put the bulk in the repository, and name it.');
  return scheduleActivity(ACTIVITY, [request], {
    taskQueue,
    // The call's own deadline comes first, also if a worker is lost just before it.
    scheduleToCloseTimeout: Math.ceil((maxWaitMs ?? 0) + timeoutMs + teardownMs + lostAfterMs + STORING_MS),
    heartbeatTimeout: Math.ceil(lostAfterMs),
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: {
      maximumAttempts: Math.floor(maxMoves) + 1 + (maxWaitMs ? MOST_PAUSES : 0),
      initialInterval: 500,
      maximumInterval: 5000,
    },
  });
}

function refuse(message: string): never {
  throw ApplicationFailure.nonRetryable(message, 'INVALID_REQUEST');
}
