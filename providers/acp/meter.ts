import {asNumber, type Channel, type Frame, type Setup} from '../../src/provider.js';

/** ACP defines its figures as the whole session's. These agents are known to count each prompt's tokens alone. */
const COUNTS_EACH_PROMPT = new Set(['@agentclientprotocol/codex-acp']);
const NONE = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};

/** Reports the usage of this call, and nothing where it cannot be told from that of earlier calls. */
export class Meter {
  readonly #channel: Channel;
  readonly #countsEachPrompt: boolean;
  readonly #isResumed: boolean;
  #tokens = NONE;
  #cost: {costUsd?: number} = {};

  constructor(channel: Channel, agentName: string, {resume}: Setup) {
    this.#channel = channel;
    this.#countsEachPrompt = COUNTS_EACH_PROMPT.has(agentName);
    this.#isResumed = resume !== undefined;
  }

  price({amount, currency}: Frame): void {
    if (currency === 'USD' && !this.#isResumed) this.#cost = {costUsd: asNumber(amount)};
  }

  count(usage: Frame): void {
    if (typeof usage.inputTokens !== 'number' || (this.#isResumed && !this.#countsEachPrompt)) return;
    const output = asNumber(usage.outputTokens);
    const cached = asNumber(usage.cachedReadTokens);
    const withCache = usage.inputTokens + cached + asNumber(usage.cachedWriteTokens);
    // Agents differ on whether their input includes the cache. Their total tells.
    const input = withCache + output <= asNumber(usage.totalTokens) ? withCache : usage.inputTokens;
    const before = this.#countsEachPrompt ? this.#tokens : NONE;
    this.#tokens = {
      inputTokens: before.inputTokens + input,
      outputTokens: before.outputTokens + output,
      cachedTokens: before.cachedTokens + cached,
    };
    this.#channel.report({type: 'usage', usage: {...this.#tokens, ...this.#cost}});
  }
}
