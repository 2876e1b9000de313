import type {Context} from '@temporalio/activity';
import {type Clock, within} from '../../base/clock.js';

const CLOSE_MS = 1000;
const ASKING_MS = 5000;

/** How long ago the workflow asked for the call, by the server's clock: a worker's own may be hours off. */
export async function elapsedOf(context: Context, clock: Clock): Promise<number> {
  const {scheduledTimestampMs: askedAt, currentAttemptScheduledTimestampMs: queuedAt} = context.info;
  // Any more is a wait in the queue or a wrong clock, and only the server can say which.
  const isPrompt = Math.abs(clock.date() - queuedAt) <= CLOSE_MS;
  const startedAt = isPrompt ? undefined : await within(clock, ASKING_MS, startOf(context)).catch(() => undefined);
  // Without the start, a wait in the queue goes uncounted here. The activity's own time limit still counts it.
  return Math.max(0, Math.max(queuedAt, startedAt ?? 0) - askedAt);
}

async function startOf({client, info: {workflowExecution, activityId}}: Context): Promise<number | undefined> {
  if (!workflowExecution) return undefined;
  const {raw} = await client.workflow.getHandle(workflowExecution.workflowId, workflowExecution.runId).describe();
  const time = raw.pendingActivities?.find(each => each.activityId === activityId)?.lastStartedTime;
  return time ? Number(time.seconds) * 1000 + (time.nanos ?? 0) / 1e6 : undefined;
}
