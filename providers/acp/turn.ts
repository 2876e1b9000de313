import {asObject, asString, type Channel, type Frame, type Setup, TextBuffer} from '../../src/provider.js';
import type {Meter} from './meter.js';
import {approvalOf, isGranted, optionFor} from './permissions.js';
import {hasNews, ToolCalls} from './tool-calls.js';

export const CANCELLED = {outcome: {outcome: 'cancelled'}};
const MAX_FOLLOW_UPS = 3;
/** Updates that show work, but are neither the answer's text nor a tool. */
const WORK = new Set(['agent_thought_chunk', 'plan', 'plan_update', 'compaction_update', 'compaction_summary_chunk']);

/** ACP has no field for instructions or a schema, so they travel with the prompt. */
export function promptText(prompt: string, {instructions, schema}: Setup): string {
  const format = schema && `Make your last message nothing but JSON that fits this schema:\n${JSON.stringify(schema)}`;
  const text = [instructions, prompt, format].filter(Boolean).join('\n\n');
  // Agents take a leading slash for a command of their own, such as /logout.
  return /^\s*\//.test(text) ? `Message:\n${text}` : text;
}

/** All that happens from our prompt to the verdict. */
export class Turn {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #mode: string | undefined;
  readonly #tools: ToolCalls;
  readonly #meter: Meter;
  /** What was denied since the last prompt. */
  readonly #denied: string[] = [];
  #message: {id: string; text?: TextBuffer; isOver: boolean} = {id: '', isOver: false};
  #followUps = 0;
  /** codex-acp gives most model errors as an ordinary answer, and marks them only by its thread's status. */
  #hasBrokenDown = false;
  isCancelled = false;

  constructor(channel: Channel, setup: Setup, mode: string | undefined, meter: Meter) {
    this.#meter = meter;
    this.#channel = channel;
    this.#setup = setup;
    this.#mode = mode;
    this.#tools = new ToolCalls(channel);
  }

  /** An update of another session on the same pipe, which is a sub-agent's. */
  overhear(update: Frame): void {
    const kind = asString(update.sessionUpdate);
    const isToolNews =
      kind === 'tool_call_update' && (hasNews(update) || /^(completed|failed)$/.test(asString(update.status)));
    if (WORK.has(kind) || kind === 'agent_message_chunk' || kind === 'tool_call' || isToolNews) {
      this.#channel.report({type: 'progress'});
    }
  }

  update(update: Frame): void {
    if (WORK.has(asString(update.sessionUpdate))) this.#channel.report({type: 'progress'});
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.#say(asString(update.messageId), asString(asObject(update.content).text));
        break;
      case 'tool_call':
        this.#message.isOver = true;
        this.#tools.update(update);
        break;
      case 'tool_call_update':
        this.#tools.update(update);
        break;
      case 'session_info_update': {
        const {type} = asObject(asObject(asObject(update._meta).codex).threadStatus);
        if (type === 'systemError' || type === 'active') this.#hasBrokenDown = type === 'systemError';
        break;
      }
      case 'usage_update':
        this.#meter.price(asObject(update.cost));
        break;
      case 'notice': {
        const message = [update.title, update.description].map(asString).filter(Boolean).join(': ');
        if (message && update.severity !== 'info') this.#channel.report({type: 'warning', message});
        break;
      }
    }
  }

  async permit({toolCall, options}: Frame): Promise<Frame> {
    if (this.isCancelled) return CANCELLED;
    const call = this.#tools.merged(asObject(toolCall));
    const request = approvalOf(call);
    const yes = optionFor('allow_once', options);
    if (!yes) this.#channel.report({type: 'denial', tool: request.tool, detail: request.detail});
    const isAllowed = yes && (isGranted(call, this.#setup, this.#mode) || (await this.#channel.approve(request)));
    if (this.isCancelled) return CANCELLED;
    if (isAllowed) return yes;
    this.#denied.push(request.detail);
    // Not every agent closes a call that was refused.
    this.#tools.end(asString(call.toolCallId), false);
    return optionFor('reject_once', options) ?? CANCELLED;
  }

  /** Takes the reply to a prompt. It ends the turn, or gives the next prompt. */
  conclude({stopReason, usage}: Frame): string | undefined {
    this.#meter.count(asObject(usage));
    const denied = this.#denied.splice(0);
    // Some agents can only refuse a tool by abandoning the prompt, but a denial must not end the turn.
    if (stopReason === 'cancelled' && !this.isCancelled && denied.length > 0 && this.#followUps++ < MAX_FOLLOW_UPS) {
      this.#message.isOver = true;
      return `Permission was denied for: ${denied.join('; ')}\nDo not ask for it again. Go on without it.`;
    }
    this.#end(asString(stopReason));
    return undefined;
  }

  #end(reason: string): void {
    if (reason === 'end_turn' && this.#hasBrokenDown) {
      this.#channel.report({
        type: 'failed',
        code: 'TURN_FAILED',
        message: this.#message.text?.toString() ?? 'The agent gave no reason.',
      });
    } else if (reason === 'end_turn') {
      if (this.#message.text) this.#channel.report({type: 'answer', text: this.#message.text.toString()});
      this.#channel.report({type: 'completed'});
    } else if (reason) {
      const message = `The agent stopped before it had finished, with the reason "${reason}".`;
      this.#channel.report({type: 'failed', code: 'TURN_FAILED', reason, message});
    } else {
      throw new Error('The agent answered session/prompt without a stopReason.');
    }
  }

  #say(id: string, text: string): void {
    if (text === '') return;
    const isNew = id && this.#message.id ? id !== this.#message.id : this.#message.isOver;
    if (isNew && this.#message.text) this.#channel.report({type: 'text', text: '\n\n'});
    const kept = (!isNew && this.#message.text) || new TextBuffer();
    kept.append(text);
    this.#message = {id, text: kept, isOver: false};
    this.#channel.report({type: 'text', text});
  }
}
