import {asNumber, asObject, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import {approvalOf, isGranted, optionFor} from './permissions.js';
import {ToolCalls} from './tool-calls.js';

export const CANCELLED = {outcome: {outcome: 'cancelled'}};
/** The call cuts the text here anyway. */
const MAX_MESSAGE_LENGTH = 64 * 1024 * 1024;

/** ACP has no field for instructions or a schema, so they travel with the prompt. */
export function promptText(prompt: string, {instructions, schema}: Setup): string {
  const format = schema && `Make your last message nothing but JSON that fits this schema:\n${JSON.stringify(schema)}`;
  const text = [instructions, prompt, format].filter(Boolean).join('\n\n');
  // Agents take a leading slash for a command of their own, such as /logout.
  return /^\s*\//.test(text) ? `Message:\n${text}` : text;
}

/** ACP defines its figures as the whole session's. These agents are known to count each prompt alone. */
const COUNTS_EACH_PROMPT = new Set(['@agentclientprotocol/codex-acp']);

/** All that happens between `session/prompt` and its reply. */
export class Turn {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #mode: string | undefined;
  readonly #tools: ToolCalls;
  #message = {id: '', text: '', isOver: false};
  #costUsd: number | undefined;
  isCancelled = false;

  constructor(channel: Channel, setup: Setup, mode: string | undefined) {
    this.#channel = channel;
    this.#setup = setup;
    this.#mode = mode;
    this.#tools = new ToolCalls(channel);
  }

  update(update: Frame): void {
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
      case 'usage_update': {
        const {amount, currency} = asObject(update.cost);
        if (currency === 'USD') this.#costUsd = asNumber(amount);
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
    // Not every agent closes a call that was refused.
    this.#tools.end(asString(call.toolCallId), false);
    return optionFor('reject_once', options) ?? CANCELLED;
  }

  end({stopReason, usage}: Frame, agentName: string): void {
    if (this.#setup.resume === undefined) this.#count(asObject(usage), this.#costUsd);
    else if (COUNTS_EACH_PROMPT.has(agentName)) this.#count(asObject(usage));
    const reason = asString(stopReason);
    if (reason === 'end_turn') {
      if (this.#message.text) this.#channel.report({type: 'answer', text: this.#message.text});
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
    const kept = isNew ? '' : this.#message.text;
    this.#message = {id, text: kept.length > MAX_MESSAGE_LENGTH ? kept : kept + text, isOver: false};
    this.#channel.report({type: 'text', text});
  }

  #count(usage: Frame, costUsd?: number): void {
    if (typeof usage.inputTokens !== 'number') return;
    const outputTokens = asNumber(usage.outputTokens);
    const cachedTokens = asNumber(usage.cachedReadTokens);
    const withCache = usage.inputTokens + cachedTokens + asNumber(usage.cachedWriteTokens);
    // Agents differ on whether their input includes the cache. Their total tells.
    const inputTokens = withCache + outputTokens <= asNumber(usage.totalTokens) ? withCache : usage.inputTokens;
    const cost = costUsd !== undefined && {costUsd};
    this.#channel.report({type: 'usage', usage: {inputTokens, outputTokens, cachedTokens, ...cost}});
  }
}
