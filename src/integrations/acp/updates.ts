// What an ACP client is shown of a call. The bridge's own remarks go as thoughts, so that they are no part of the answer.
import type {RequestPermissionRequest, SessionUpdate, ToolKind} from '@agentclientprotocol/sdk';
import {spelledOut} from '../../base/text.js';
import type {ApprovalRequest, CallEvent, Outcome} from '../../index.js';
import {findingsText} from '../../outcome/findings.js';
import {landingInBrief} from '../changes-text.js';
import {denialLine} from '../outcome-text.js';

const KINDS = {shell: 'execute', edit: 'edit', other: 'other'} satisfies Record<ApprovalRequest['kind'], ToolKind>;

export const ALLOW = 'allow';

export function chunkOf(
  kind: `${'user_message' | 'agent_message' | 'agent_thought'}_chunk`,
  text: string,
): SessionUpdate {
  return {sessionUpdate: kind, content: {type: 'text', text}};
}

/** Turns the events of one call into updates. */
export class Narration {
  readonly #callId: string;
  /** An agent may use a tool's id again in a later turn, and a client would take that for the same tool. */
  readonly #openTools = new Map<string, string>();
  #tools = 0;
  #hasStreamed = false;

  constructor(callId: string) {
    this.#callId = callId;
  }

  *updatesOf(event: CallEvent): Iterable<SessionUpdate> {
    if (event.type === 'text') {
      this.#hasStreamed = true;
      yield chunkOf('agent_message_chunk', event.text);
    } else if (event.type === 'tool-start') {
      const toolCallId = `${this.#callId}-${++this.#tools}`;
      this.#openTools.set(event.id, toolCallId);
      yield {
        sessionUpdate: 'tool_call',
        toolCallId,
        title: event.title,
        kind: KINDS[event.kind],
        status: 'in_progress',
      };
    } else if (event.type === 'tool-end') {
      yield* this.#end(event.id, event.ok, event.outputTail);
    } else if (event.type === 'outcome') {
      for (const id of [...this.#openTools.keys()]) yield* this.#end(id, false);
      if (!this.#hasStreamed && event.outcome.text !== '') yield chunkOf('agent_message_chunk', event.outcome.text);
    }
    for (const remark of remarksOn(event)) yield chunkOf('agent_thought_chunk', `${remark}\n`);
  }

  *#end(id: string, ok: boolean, output?: string): Iterable<SessionUpdate> {
    const toolCallId = this.#openTools.get(id);
    if (toolCallId === undefined) return;
    this.#openTools.delete(id);
    const status = ok ? 'completed' : 'failed';
    yield {sessionUpdate: 'tool_call_update', toolCallId, status, ...(output && {content: contentOf(output)})};
  }
}

/** No option is "always": nothing beyond the flags is ever granted for good. */
export function questionOf(request: ApprovalRequest, toolCallId: string): Omit<RequestPermissionRequest, 'sessionId'> {
  const {tool, kind, detail, particulars} = request;
  const title = spelledOut(kind === 'other' ? `${tool}: ${detail}` : detail);
  const content = contentOf(particulars ? `${title}\n${spelledOut(particulars)}` : title);
  return {
    toolCall: {toolCallId, title, kind: KINDS[kind], status: 'pending', content},
    options: [
      {optionId: ALLOW, name: 'Allow', kind: 'allow_once'},
      {optionId: 'deny', name: 'Deny', kind: 'reject_once'},
    ],
  };
}

/** In a fence that the text cannot close, since clients show content as Markdown. */
function contentOf(text: string): {type: 'content'; content: {type: 'text'; text: string}}[] {
  const longest = (text.match(/`+/g) ?? []).reduce((most, {length}) => Math.max(most, length), 2);
  const fence = '`'.repeat(longest + 1);
  return [{type: 'content', content: {type: 'text', text: `${fence}\n${text}\n${fence}`}}];
}

function remarksOn(event: CallEvent): string[] {
  switch (event.type) {
    case 'notice':
      return [`${event.code}: ${event.message}`];
    case 'check':
      return [`The check has ${event.check.ok ? 'passed' : 'failed'}.`];
    case 'review':
      return [event.findings.length > 0 ? findingsText(event.findings) : `${event.reviewer} has found nothing.`];
    case 'landed':
      return [`Landed on ${landingInBrief(event)}.`];
    case 'outcome':
      return caveatsOf(event.outcome);
    default:
      return [];
  }
}

function caveatsOf({denials, warnings}: Outcome): string[] {
  return [...denials.map(denialLine), ...warnings.map(warning => `warning: ${warning}`)];
}
