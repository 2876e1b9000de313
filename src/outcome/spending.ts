import type {Usage} from './outcome.js';

/** The most that may be spent. */
export type Allowance = {maxTokens?: number; maxCostUsd?: number};
type Limit = keyof Allowance;

/** What one attempt has used. `hasWorked` tells an agent that reports nothing from one that spent nothing. */
export type Share = {usage: Usage | undefined; hasWorked: boolean};

const LIMITS = {
  maxTokens: {flag: '--max-tokens', what: 'token count', show: (tokens: number): string => `${tokens} tokens`},
  maxCostUsd: {flag: '--max-cost', what: 'cost', show: (usd: number): string => `$${Number(usd.toPrecision(4))}`},
};

export function allowanceOf({maxTokens, maxCostUsd}: Allowance): Allowance {
  return {...(maxTokens !== undefined && {maxTokens}), ...(maxCostUsd !== undefined && {maxCostUsd})};
}

/** Holds a call's attempts to its budget. Each method takes the usage of every attempt so far, oldest first. */
export class Spending {
  readonly #ofCall: Allowance;
  /** An agent may have limits of its own, where the call has none. They count from its first attempt. */
  readonly #limits = new Map<Limit, {most: number; since: number}>();

  /** These count against the call's limits, and not against those of its agent. */
  readonly #ofReviewers: () => Share[];

  constructor(ofCall: Allowance, ofFirstAgent: Allowance = {}, ofReviewers = (): Share[] => []) {
    this.#ofCall = ofCall;
    this.#ofReviewers = ofReviewers;
    this.handOver(ofFirstAgent, 0);
  }

  handOver(own: Allowance, earlierAttempts: number): void {
    for (const limit of Object.keys(LIMITS) as Limit[]) {
      const most = this.#ofCall[limit] ?? own[limit];
      if (most === undefined) this.#limits.delete(limit);
      else this.#limits.set(limit, {most, since: this.#ofCall[limit] === undefined ? earlierAttempts : 0});
    }
  }

  /** Why the call must end, if it must. */
  overrun(shares: Share[]): string | undefined {
    const passed = this.#accounts(shares).find(({spent, most}) => spent > most);
    if (!passed) return undefined;
    const {flag, show} = LIMITS[passed.limit];
    return `The budget of ${show(passed.most)} is passed: the call has used ${show(passed.spent)}. To go on, resume the session with a higher ${flag} (\`${passed.limit}\`).`;
  }

  left(shares: Share[]): Allowance {
    return Object.fromEntries(this.#accounts(shares).map(({limit, most, spent}) => [limit, most - spent]));
  }

  /** For a reviewer: what is left of the call's own limits. */
  leftOfCall(shares: Share[]): Allowance {
    return Object.fromEntries(Object.entries(this.left(shares)).filter(([limit]) => this.#ofCall[limit as Limit]));
  }

  /** Whether something is known to be left. The limits of an agent that hands over no longer count. */
  allowsMore(shares: Share[], isHandover: boolean): boolean {
    const counting = this.#accounts(shares).filter(({limit}) => !isHandover || this.#ofCall[limit] !== undefined);
    return counting.every(({spent, most, isWhole}) => isWhole && spent < most);
  }

  /** A warning for each limit that nobody could hold. */
  doubts(shares: Share[]): string[] {
    return this.#accounts(shares)
      .filter(({isWhole}) => !isWhole)
      .map(({limit}) => LIMITS[limit])
      .map(
        ({flag, what}) =>
          `The agent gave no ${what}, so ${flag} may have been passed, and allows no further attempt. Limit such a call with --timeout.`,
      );
  }

  #accounts(shares: Share[]): {limit: Limit; most: number; spent: number; isWhole: boolean}[] {
    return [...this.#limits].map(([limit, {most, since}]) => {
      const ofReviewers = this.#ofCall[limit] === undefined ? [] : this.#ofReviewers();
      const figures = [...shares.slice(since), ...ofReviewers].map(share => figureOf(share, limit));
      const spent = figures.reduce<number>((sum, figure) => sum + (figure ?? 0), 0);
      return {limit, most, spent, isWhole: !figures.includes(undefined)};
    });
  }
}

function figureOf({usage, hasWorked}: Share, limit: Limit): number | undefined {
  const tokens = tokensIn(usage);
  const figure = limit === 'maxTokens' ? tokens || undefined : usage?.costUsd;
  return figure ?? (hasWorked || tokens > 0 ? undefined : 0);
}

export function tokensIn(usage: Usage | undefined): number {
  return usage ? usage.inputTokens + usage.outputTokens : 0;
}

/** It has no cost if tokens were used at an unknown one. */
export function totalOf(usages: Usage[]): Usage | undefined {
  if (usages.length < 2) return usages[0];
  const sum: Usage = {inputTokens: 0, outputTokens: 0};
  for (const usage of usages) {
    for (const key of Object.keys(usage) as (keyof Usage)[]) sum[key] = (sum[key] ?? 0) + (usage[key] ?? 0);
  }
  const {costUsd: _costUsd, ...tokens} = sum;
  return usages.some(usage => usage.costUsd === undefined && tokensIn(usage) > 0) ? tokens : sum;
}
