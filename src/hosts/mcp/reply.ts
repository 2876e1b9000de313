import type {CallToolResult, ServerContext} from '@modelcontextprotocol/server';
import type {CallEvent} from '../../call/events.js';
import {Latch, systemClock} from '../../process/clock.js';
import {BridgeError} from '../../settlement/errors.js';
import type {Outcome} from '../../settlement/outcome.js';
import {excerpt} from '../../settlement/text.js';
import {outcomeText} from '../outcome-text.js';
import type {Calls} from './calls.js';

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
  calls: Calls,
  id: string,
  withinMs: number,
  context: ServerContext,
): Promise<CallToolResult> {
  const {signal} = context.mcpReq;
  const stop = new Latch();
  const giveUp = (): void => stop.open();
  signal.addEventListener('abort', giveUp);
  if (signal.aborted) giveUp();
  const callOff = withinMs > 0 ? systemClock.after(withinMs, giveUp) : undefined;
  const report = progressReporter(id, context);
  const heartbeat = setInterval(report, HEARTBEAT_MS, 'running');
  try {
    const outcome = await calls.wait(id, stop, event => report(newsOf(event)));
    if (outcome) return resultOf(outcomeText(outcome), forModel(outcome), !outcome.ok);
    const next = `The agent is still working. Call subagent_wait with the id ${id} for its answer, and do not start the task again.`;
    return resultOf(next, {id, state: 'running', next});
  } finally {
    clearInterval(heartbeat);
    callOff?.();
    signal.removeEventListener('abort', giveUp);
  }
}

/** Clients show their model this in place of the text. So the answer leads, and stderr comes only if it may explain something. */
function forModel(outcome: Outcome): Record<string, unknown> {
  const {text, structured, ok, error, warnings, denials, process: report, ...rest} = outcome;
  const isHealthy = ok && warnings.length === 0;
  return {
    text,
    structured,
    ok,
    error,
    warnings,
    denials,
    ...rest,
    process: isHealthy ? {...report, stderrTail: ''} : report,
  };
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
