import type {CallToolResult, InputRequiredResult, ServerContext} from '@modelcontextprotocol/server';
import type {Bridge} from '../../bridge/api.js';
import {LocalCall} from '../../call/local-call.js';
import type {CallEvent} from '../../log/events.js';
import type {CallControl} from '../../remote/control.js';
import {RemoteCall} from '../../remote/remote-call.js';
import {BridgeError, CallFailure} from '../../settlement/errors.js';
import type {Outcome} from '../../settlement/outcome.js';
import {excerpt} from '../../settlement/text.js';
import {type Latch, withStop} from '../../time/clock.js';
import {type OutcomeReply, refusalOf} from '../outcome-reply.js';
import type {Elicitation} from './elicitation.js';

/** Some clients restart their own time limit at each notification. */
const HEARTBEAT_MS = 5000;

export type Reply = CallToolResult | InputRequiredResult;

export function resultOf(text: string, structuredContent: Record<string, unknown>, isError = false): CallToolResult {
  return {content: [{type: 'text', text}], structuredContent, isError};
}

/** A refusal is a result and not a protocol error, so that the model reads it. */
export async function orRefusal<Result>(work: () => Promise<Result>): Promise<Result | CallToolResult> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BridgeError || error instanceof CallFailure)) throw error;
    const {code, message} = refusalOf(error);
    return resultOf(`${code}: ${message}`, {error: {code, message}}, true);
  }
}

/** `withinMs`: 0 is no limit. Another host's events are news only `since` this date. */
export type Waiting = {
  bridge: Bridge;
  withinMs: number;
  since: number;
  replyOf(outcome: Outcome): OutcomeReply;
  formFor?(stop: Latch<unknown>): ReturnType<Elicitation['formFor']>;
};

/** The call's outcome, a form for the person, or that it still runs. It never ends the call. */
export async function replyFor(
  id: string,
  call: CallControl,
  waiting: Waiting,
  context: ServerContext,
): Promise<Reply> {
  const {bridge, withinMs, since, replyOf, formFor} = waiting;
  const {clock} = bridge.internal.system;
  const report = progressReporter(id, context);
  const beat = (): (() => void) =>
    clock.after(HEARTBEAT_MS, () => {
      report('running');
      stopBeating = beat();
    });
  let stopBeating = beat();
  const onEvent = (event: CallEvent): void => {
    if (!(call instanceof RemoteCall) || call.lastHeardAt >= since) report(newsOf(event));
  };
  const wantsNews = context.mcpReq._meta?.progressToken !== undefined;
  const [outcome, form] = await withStop(clock, {forMs: withinMs || undefined, signal: context.mcpReq.signal}, stop => {
    const ending = call.follow(stop, wantsNews ? onEvent : undefined).finally(() => stop.open());
    // A journal that fails has a warning of its own.
    const asking = formFor?.(stop).then(
      found => {
        if (found) stop.open();
        return found;
      },
      () => undefined,
    );
    return Promise.all([ending, asking]);
  }).finally(() => stopBeating());
  if (outcome) {
    const {text, data, isFirstPage} = replyOf(outcome);
    return resultOf(text, data, isFirstPage && !outcome.ok);
  }
  if (form && form !== 'enough') return form;
  // The question itself is not for the model.
  const doing = (await isAsking(id, call, bridge))
    ? `The agent is waiting for an approval that only the user can give, in a terminal with "subagent-bridge follow ${id}" if no form has come up. Tell the user so.`
    : 'The agent is still working.';
  const next = `${doing} Call subagent_wait with the id ${id} for its answer, and do not start the task again.`;
  return resultOf(next, {id, state: 'running', next});
}

async function isAsking(id: string, call: CallControl, {internal}: Bridge): Promise<boolean> {
  if (call instanceof LocalCall && call.task.spec.approvals !== 'ask') return false;
  const entry = await internal
    .stored()
    .store.entry(id)
    .catch(() => undefined);
  return entry?.activity?.pending !== undefined;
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
