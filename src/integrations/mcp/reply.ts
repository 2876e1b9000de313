import type {CallToolResult, InputRequiredResult, ServerContext} from '@modelcontextprotocol/server';
import {systemClock as clock, type Latch, withStop} from '../../base/clock.js';
import {BridgeError, CallFailure} from '../../base/errors.js';
import {excerpt} from '../../base/text.js';
import type {CallEvent, Outcome} from '../../index.js';
import {type OutcomeReply, refusalOf} from '../tools/outcome-reply.js';
import type {OwnCalls} from '../tools/own-calls.js';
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
  own: OwnCalls;
  withinMs: number;
  since: number;
  replyOf(outcome: Outcome): OutcomeReply;
  formFor?(stop: Latch<unknown>): ReturnType<Elicitation['formFor']>;
};

/** The call's outcome, a form for the person, or that it still runs. It never ends the call. */
export async function replyFor(id: string, waiting: Waiting, context: ServerContext): Promise<Reply> {
  const {own, withinMs, since, replyOf, formFor} = waiting;
  const report = progressReporter(id, context);
  const beat = (): (() => void) =>
    clock.after(HEARTBEAT_MS, () => {
      report('running');
      stopBeating = beat();
    });
  let stopBeating = beat();
  const wantsNews = context.mcpReq._meta?.progressToken !== undefined;
  const onEvent = wantsNews ? (event: CallEvent): void => report(newsOf(event)) : undefined;
  const [found, form] = await withStop(clock, {forMs: withinMs || undefined, signal: context.mcpReq.signal}, stop => {
    const over = new AbortController();
    void stop.opened.then(() => over.abort());
    const ending = own.follow(id, {signal: over.signal, since, onEvent}).finally(() => stop.open());
    // A journal that fails has a warning of its own.
    const asking = formFor?.(stop).then(
      asked => {
        if (asked) stop.open();
        return asked;
      },
      () => undefined,
    );
    return Promise.all([ending, asking]);
  }).finally(() => stopBeating());
  if (!Array.isArray(found)) {
    const {text, data, isFirstPage} = replyOf(found);
    return resultOf(text, data, isFirstPage && !found.ok);
  }
  if (form && form !== 'enough') return form;
  // The question itself is not for the model.
  const doing =
    found.length > 0
      ? `The agent is waiting for an approval that only the user can give, in a terminal with "subagent-bridge follow ${id}" if no form has come up. Tell the user so.`
      : 'The agent is still working.';
  const next = `${doing} Call subagent_wait with the id ${id} for its answer, and do not start the task again.`;
  return resultOf(next, {id, state: 'running', next});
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
  if (event.type === 'round') return `round ${event.number}`;
  if (event.type === 'review') return `reviewed by ${event.reviewer}`;
  if (event.type === 'notice') return `${event.code}: ${event.message}`;
  return undefined;
}
