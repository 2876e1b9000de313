import type {Usage as AcpUsage, Cost, PromptResponse} from '@agentclientprotocol/sdk';
import {asNumber, asObject, asObjects, type Channel, type Setup} from '../../src/provider.js';
import type {Unchecked} from './protocol.js';

type Tokens = {inputTokens: number; outputTokens: number; cachedTokens: number};

const NONE: Tokens = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};

/** Reports the usage of this call, and nothing where it cannot be told from that of earlier calls. */
export class Meter {
  readonly #channel: Channel;
  readonly #countsEachPrompt: boolean;
  readonly #isResumed: boolean;
  readonly #subAgents = new Map<string, Tokens>();
  #own: Tokens | undefined;
  #cost: {costUsd: number} | undefined;

  constructor(channel: Channel, countsEachPrompt: boolean, {resume}: Setup) {
    this.#channel = channel;
    this.#countsEachPrompt = countsEachPrompt;
    this.#isResumed = resume !== undefined;
  }

  /** Whether the agent is known to count this call's tokens, and has counted none. */
  get isZero(): boolean {
    return this.#countsEachPrompt && this.#own?.inputTokens === 0 && this.#own.outputTokens === 0;
  }

  price({amount, currency}: Unchecked<Cost>): void {
    if (currency !== 'USD' || this.#isResumed) return;
    this.#cost = {costUsd: asNumber(amount)};
    this.#report();
  }

  countPrompt({usage, _meta}: Unchecked<PromptResponse>): void {
    const tokens = tokensOf(asObject(usage));
    if (!tokens || (this.#isResumed && !this.#countsEachPrompt)) return;
    // Where sub-agents gave no figures of their own, claude-agent-acp has them in its figures for each model.
    const byModel = asObjects(asObject(asObject(_meta).quota).model_usage).flatMap(({token_count}) => {
      const count = asObject(token_count);
      return tokensOf({...count, cachedReadTokens: count.cachedInputTokens}) ?? [];
    });
    const lacksSubAgents = this.#subAgents.size > 0 && sum([...this.#subAgents.values()]).inputTokens === 0;
    const whole = lacksSubAgents && byModel.length > 0 ? sum(byModel) : tokens;
    this.#own = this.#countsEachPrompt ? sum([this.#own ?? NONE, whole]) : whole;
    this.#report();
  }

  /** For an agent that counts each request to its model. */
  countRequest(usage: Unchecked<AcpUsage>): void {
    const tokens = tokensOf(usage);
    if (!tokens) return;
    this.#own = sum([this.#own ?? NONE, tokens]);
    this.#report();
  }

  countSubAgent(id: string, usage: Unchecked<AcpUsage>): void {
    const tokens = tokensOf(usage);
    this.#subAgents.set(id, tokens ?? this.#subAgents.get(id) ?? NONE);
    if (tokens) this.#report();
  }

  #report(): void {
    this.#channel.report({
      type: 'usage',
      usage: {...sum([this.#own ?? NONE, ...this.#subAgents.values()]), ...this.#cost},
    });
  }
}

function tokensOf(usage: Unchecked<AcpUsage>): Tokens | undefined {
  if (typeof usage.inputTokens !== 'number') return undefined;
  const outputTokens = asNumber(usage.outputTokens);
  const cachedTokens = asNumber(usage.cachedReadTokens);
  const withCache = usage.inputTokens + cachedTokens + asNumber(usage.cachedWriteTokens);
  // Agents differ on whether their input includes the cache. Their total tells.
  const inputTokens = withCache + outputTokens <= asNumber(usage.totalTokens) ? withCache : usage.inputTokens;
  return {inputTokens, outputTokens, cachedTokens};
}

function sum(counts: Tokens[]): Tokens {
  const total = (field: keyof Tokens): number => counts.reduce((before, count) => before + count[field], 0);
  return {inputTokens: total('inputTokens'), outputTokens: total('outputTokens'), cachedTokens: total('cachedTokens')};
}
