import type {CallToolResult, ServerContext} from '@modelcontextprotocol/server';
import {LocalCall} from '../../call/local-call.js';
import type {CallEvent} from '../../log/events.js';
import type {CallControl} from '../../remote/control.js';
import {BridgeError} from '../../settlement/errors.js';
import type {Outcome} from '../../settlement/outcome.js';
import {excerpt} from '../../settlement/text.js';
import {type Clock, withStop} from '../../time/clock.js';
import {outcomeText} from '../outcome-text.js';

/** Some clients restart their own time limit at each notification. */
const HEARTBEAT_MS = 5000;

export function resultOf(text: string, structuredContent: Record<string, unknown>, isError = false): CallToolResult {
  return {content: [{type: 'text', text}], structuredContent, isError};
}

/** A refusal is a result and not a protocol error, so that the model reads it. */
export async function orRefusal(work: () => Promise<CallToolResult>): Promise<CallToolResult> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BridgeError)) throw error;
    const {code, message} = error;
    return resultOf(`${code}: ${message}`, {error: {code, message}}, true);
  }
}

/** The call's outcome, or that it still runs after `withinMs` (0: no limit). It never ends the call. */
export async function replyFor(
  id: string,
  call: CallControl,
  {clock, withinMs}: {clock: Clock; withinMs: number},
  context: ServerContext,
): Promise<CallToolResult> {
  const report = progressReporter(id, context);
  const beat = (): (() => void) =>
    clock.after(HEARTBEAT_MS, () => {
      report('running');
      stopBeating = beat();
    });
  let stopBeating = beat();
  const limits = {forMs: withinMs || undefined, signal: context.mcpReq.signal};
  // Another host's call would tell its events from the start, at each wait again.
  const onEvent = call instanceof LocalCall ? (event: CallEvent): void => report(newsOf(event)) : undefined;
  const outcome = await withStop(clock, limits, stop => call.follow(stop, onEvent)).finally(() => stopBeating());
  if (outcome) return resultOf(outcomeText(outcome), forModel(outcome), !outcome.ok);
  const next = `The agent is still working. Call subagent_wait with the id ${id} for its answer, and do not start the task again.`;
  return resultOf(next, {id, state: 'running', next});
}

/** Clients show their model this in place of the text. So the answer leads, and stderr comes only if it may explain something. */
function forModel(outcome: Outcome): Record<string, unknown> {
  const {text, structured, ok, error, warnings, denials, process: report, ...rest} = outcome;
  const stderrTail = ok && warnings.length === 0 ? '' : report.stderrTail;
  return {text, structured, ok, error, warnings, denials, ...rest, process: {...report, stderrTail}};
}

function progressReporter(id: string, {mcpReq}: ServerContext): (news?: string) => void {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return news => {
    // A client that does not read gets no backlog of stale news.
    if (progressToken === undefined || news === undefined || process.stdout.writableNeedDrain) return;
    const params = {progressToken, progress: ++progress, message: `${id}: ${excerpt(news)}`};
    // A client that has gone is noticed by the transport.
    mcpReq.notify({method: 'notifications/progress', params}).catch(() => {});
  };
}

function newsOf(event: CallEvent): string | undefined {
  if (event.type === 'started') return 'started';
  if (event.type === 'tool-start') return event.title;
  if (event.type === 'notice') return `${event.code}: ${event.message}`;
  return undefined;
}
