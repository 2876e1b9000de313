import {asNumber, asObject, type Frame, type Usage} from '../../src/provider.js';
import type {AssistantMessage, Result, StreamEvent} from './frames.js';

/** Counts the tokens of this call alone, those of its sub-agents included. */
export class UsageCount {
  readonly #isResumed: boolean;
  /** The figures of each message since the last result, by its id. */
  readonly #messages = new Map<unknown, {usage: Frame; isOurs: boolean}>();
  /** The id of the message that is streaming, for the main model and each sub-agent. */
  readonly #streaming = new Map<unknown, unknown>();
  #total: Usage | undefined;

  constructor(isResumed: boolean) {
    this.#isResumed = isResumed;
  }

  /** Gives the total so far, if this frame has changed it. Only a result has a cost. */
  streamed({
    type,
    message,
    event,
    parent_tool_use_id: speaker = null,
  }: StreamEvent & AssistantMessage): Usage | undefined {
    const {type: step, message: begun, usage: update} = asObject(event);
    const whole = asObject(type === 'assistant' ? message : begun);
    if (step === 'message_start') this.#streaming.set(speaker, whole.id);
    const id = whole.id ?? this.#streaming.get(speaker);
    const known = this.#messages.get(id)?.usage ?? {};
    // A finished block repeats the figures with which its message began.
    const figures = Object.entries(asObject(whole.usage ?? update));
    const higher = figures.filter(([name, figure]) => asNumber(figure) > asNumber(known[name]));
    if (higher.length === 0) return undefined;
    this.#messages.set(id, {usage: {...known, ...Object.fromEntries(higher)}, isOurs: !speaker});
    return this.#withMessages();
  }

  /** Gives the total so far. */
  add(result: Result): Usage {
    const share = modelsOf(result.model_usage_since_last_result);
    // `modelUsage` covers the whole session, which is this call unless it was resumed.
    const session = this.#isResumed ? [] : modelsOf(result.modelUsage);
    const ofSubAgents = [...this.#messages.values()].filter(({isOurs}) => !isOurs).map(({usage}) => usage);
    const plain = [asObject(result.usage), ...ofSubAgents].map(ofMessage);
    const seen = this.#withMessages();
    this.#messages.clear();
    const earlier = this.#total ? [this.#total] : [];
    const told = sum(share.length > 0 ? [...earlier, ...share] : session.length > 0 ? session : [...earlier, ...plain]);
    // A result leaves out a message that was cut off, and so its cost is not the whole.
    this.#total = seen.inputTokens > told.inputTokens ? seen : told;
    return this.#total;
  }

  #withMessages(): Usage {
    return sum([this.#total ?? [], [...this.#messages.values()].map(({usage}) => ofMessage(usage))].flat());
  }
}

function modelsOf(byModel: unknown): Usage[] {
  return Object.values(asObject(byModel))
    .map(asObject)
    .map(({inputTokens, cacheCreationInputTokens, cacheReadInputTokens, outputTokens, costUSD}) => ({
      ...tokensOf([inputTokens, cacheCreationInputTokens], cacheReadInputTokens, outputTokens),
      ...(typeof costUSD === 'number' && {costUsd: costUSD}),
    }));
}

function ofMessage({input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens}: Frame): Usage {
  return tokensOf([input_tokens, cache_creation_input_tokens], cache_read_input_tokens, output_tokens);
}

function tokensOf([fresh, stored]: unknown[], cached: unknown, output: unknown): Usage {
  const cachedTokens = asNumber(cached);
  return {inputTokens: asNumber(fresh) + asNumber(stored) + cachedTokens, outputTokens: asNumber(output), cachedTokens};
}

function sum(parts: Usage[]): Usage {
  const used = parts.filter(part => part.costUsd !== undefined || part.inputTokens + part.outputTokens > 0);
  const all = (figure: keyof Usage): number => parts.reduce((total, part) => total + asNumber(part[figure]), 0);
  return {
    inputTokens: all('inputTokens'),
    outputTokens: all('outputTokens'),
    cachedTokens: all('cachedTokens'),
    ...(used.length > 0 && used.every(({costUsd}) => costUsd !== undefined) && {costUsd: all('costUsd')}),
  };
}
