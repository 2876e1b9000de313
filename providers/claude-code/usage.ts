import {asNumber, asObject, type Frame, type Usage} from '../../src/provider.js';
import type {AssistantMessage, Result} from './frames.js';

/** Counts the tokens of this call alone, those of its sub-agents included. */
export class UsageCount {
  readonly #isResumed: boolean;
  /** Each sub-agent's messages since the last result, by id. */
  readonly #ofSubAgents = new Map<unknown, Frame>();
  #total: Usage | undefined;

  constructor(isResumed: boolean) {
    this.#isResumed = isResumed;
  }

  subAgentSaid({message}: AssistantMessage): void {
    const {id, usage} = asObject(message);
    this.#ofSubAgents.set(id, asObject(usage));
  }

  /** Gives the total so far. */
  add(result: Result): Usage {
    const share = modelsOf(result.model_usage_since_last_result);
    // `modelUsage` covers the whole session, which is this call unless it was resumed.
    const session = this.#isResumed ? [] : modelsOf(result.modelUsage);
    const plain = [asObject(result.usage), ...this.#ofSubAgents.values()].map(ofMessage);
    this.#ofSubAgents.clear();
    const earlier = this.#total ? [this.#total] : [];
    this.#total = sum(
      share.length > 0 ? [...earlier, ...share] : session.length > 0 ? session : [...earlier, ...plain],
    );
    return this.#total;
  }
}

function modelsOf(byModel: unknown): Usage[] {
  return Object.values(asObject(byModel))
    .map(asObject)
    .map(({inputTokens, cacheCreationInputTokens, cacheReadInputTokens, outputTokens, costUSD}) => ({
      ...tokensOf([inputTokens, cacheCreationInputTokens], cacheReadInputTokens, outputTokens),
      costUsd: asNumber(costUSD),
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
  const all = (figure: keyof Usage): number => parts.reduce((total, part) => total + asNumber(part[figure]), 0);
  return {
    inputTokens: all('inputTokens'),
    outputTokens: all('outputTokens'),
    cachedTokens: all('cachedTokens'),
    ...(parts.some(({costUsd}) => costUsd !== undefined) && {costUsd: all('costUsd')}),
  };
}
