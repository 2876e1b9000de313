import type {Usage as AcpUsage, Cost, PromptResponse} from '@agentclientprotocol/sdk';
import {asNumber, asObject, type Channel, type Setup} from '../../src/provider.js';
import {fieldsOf, type Unchecked, type Update} from './protocol.js';

type Tokens = {inputTokens: number; outputTokens: number; cachedTokens: number};

/** The figures of a whole session, as the agent gives them. */
export type Totals = {tokens?: Tokens; costUsd?: number};

const NONE: Tokens = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};
export const NOTHING_USED: Totals = {tokens: NONE, costUsd: 0};

/** Reports the usage of this call, and nothing where it cannot be told from that of earlier calls. */
export class Meter {
  /** With this call's share. */
  readonly totals: Totals = {};
  readonly #channel: Channel;
  readonly #countsEachPrompt: boolean;
  readonly #earlier: Totals;
  readonly #subAgents = new Map<string, Tokens>();
  readonly #maxTokens: number;
  /** The size of the context at the latest request to the model, and the sum of those at the requests before. */
  readonly #context = {now: 0, earlier: 0};
  #own: Tokens | undefined;
  #all: Tokens | undefined;
  #cost: {costUsd: number} | undefined;

  constructor(channel: Channel, countsEachPrompt: boolean, {budget}: Setup, earlier: Totals) {
    this.#maxTokens = budget?.maxTokens ?? Number.POSITIVE_INFINITY;
    this.#channel = channel;
    this.#countsEachPrompt = countsEachPrompt;
    this.#earlier = earlier;
  }

  /** Whether the agent is known to count this call's tokens, and has counted none. */
  get isZero(): boolean {
    return this.#countsEachPrompt && this.#own?.inputTokens === 0 && this.#own.outputTokens === 0;
  }

  /** Takes a `usage_update`. */
  update({used, cost}: Update): void {
    const {amount, currency} = fieldsOf<Cost>(cost);
    const costUsd = currency === 'USD' && typeof amount === 'number' ? amount : undefined;
    const before = this.#earlier.costUsd;
    const isPriced = costUsd !== undefined && before !== undefined;
    if (isPriced) this.#cost = {costUsd: costUsd - before};
    this.totals.costUsd = costUsd ?? this.totals.costUsd;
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
    if (!tokens) return;
    this.totals.tokens = tokens;
    const before = this.#earlier.tokens;
    if (this.#countsEachPrompt) this.#own = sum([this.#own ?? NONE, tokens]);
    else if (before) this.#own = difference(tokens, before);
    else return;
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

function difference(now: Tokens, before: Tokens): Tokens {
  const since = (field: keyof Tokens): number => now[field] - before[field];
  return {inputTokens: since('inputTokens'), outputTokens: since('outputTokens'), cachedTokens: since('cachedTokens')};
}
