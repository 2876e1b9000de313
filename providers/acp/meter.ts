import type {Usage as AcpUsage, Cost, PromptResponse} from '@agentclientprotocol/sdk';
import {asNumber, asObject, type Channel, type Setup} from '../../src/provider.js';
import {fieldsOf, type Unchecked, type Update} from './protocol.js';

type Tokens = {inputTokens: number; outputTokens: number; cachedTokens: number};

const NONE: Tokens = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};

/** Reports the usage of this call, and nothing where it cannot be told from that of earlier calls. */
export class Meter {
  readonly #channel: Channel;
  readonly #countsEachPrompt: boolean;
  readonly #isResumed: boolean;
  readonly #subAgents = new Map<string, Tokens>();
  readonly #maxTokens: number;
  /** The size of the context at the latest request to the model, and the sum of those at the requests before. */
  readonly #context = {now: 0, earlier: 0};
  #own: Tokens | undefined;
  #all: Tokens | undefined;
  #cost: {costUsd: number} | undefined;

  constructor(channel: Channel, countsEachPrompt: boolean, {resume, budget}: Setup) {
    this.#maxTokens = budget?.maxTokens ?? Number.POSITIVE_INFINITY;
    this.#channel = channel;
    this.#countsEachPrompt = countsEachPrompt;
    this.#isResumed = resume !== undefined;
  }

  /** Whether the agent is known to count this call's tokens, and has counted none. */
  get isZero(): boolean {
    return this.#countsEachPrompt && this.#own?.inputTokens === 0 && this.#own.outputTokens === 0;
  }

  /** Takes a `usage_update`. */
  update({used, cost}: Update): void {
    const {amount, currency} = fieldsOf<Cost>(cost);
    const isPriced = currency === 'USD' && typeof amount === 'number' && !this.#isResumed;
    if (isPriced) this.#cost = {costUsd: amount};
    this.#context.now = asNumber(used);
    if (isPriced || this.#leastInput > 0) this.#report();
  }

  /** So the next size is that of another request. */
  toolEnded(): void {
    this.#context.earlier += this.#context.now;
    this.#context.now = 0;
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

  /**
   * Most agents count only when the turn is over. But each request has the whole context as input, so its sizes add up to
   * a figure that the truth is not below. That is used only to stop a call that has passed its budget.
   */
  get #leastInput(): number {
    const tokens = this.#context.earlier + this.#context.now;
    return tokens > this.#maxTokens ? tokens : 0;
  }

  #report(): void {
    const tokens = this.#all ?? sum([this.#own ?? NONE, ...this.#subAgents.values()]);
    const inputTokens = Math.max(tokens.inputTokens, this.#leastInput - tokens.outputTokens);
    this.#channel.report({type: 'usage', usage: {...tokens, inputTokens, ...this.#cost}});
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
