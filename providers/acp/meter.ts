import type {Usage as AcpUsage, Cost, PromptResponse} from '@agentclientprotocol/sdk';
import {asNumber, asObject, type Channel, type Setup} from '../../src/provider.js';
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
  #all: Tokens | undefined;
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
    if (currency !== 'USD' || typeof amount !== 'number' || this.#isResumed) return;
    this.#cost = {costUsd: amount};
    this.#report();
  }

  countPrompt({usage}: Unchecked<PromptResponse>): void {
    const tokens = tokensOf(asObject(usage));
    if (!tokens || (this.#isResumed && !this.#countsEachPrompt)) return;
    this.#own = this.#countsEachPrompt ? sum([this.#own ?? NONE, tokens]) : tokens;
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
    if (!tokens) return;
    this.#subAgents.set(id, tokens);
    this.#report();
  }

  /** Figures that cover the whole call so far. They take the place of all others. */
  countAll(usages: Unchecked<AcpUsage>[]): void {
    this.#all = sum(usages.flatMap(usage => tokensOf(usage) ?? []));
    this.#report();
  }

  #report(): void {
    const tokens = this.#all ?? sum([this.#own ?? NONE, ...this.#subAgents.values()]);
    this.#channel.report({type: 'usage', usage: {...tokens, ...this.#cost}});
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
