import {asNumber, asObject, type Channel, type Frame} from '../../src/provider.js';
import type {Thread} from './thread.js';

/** Sums each model request's own figures over all threads, because Codex's total is one whole thread's. */
export class Tokens {
  readonly #channel: Channel;
  readonly #usage = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};
  readonly #totals: Map<string, unknown>;
  readonly #root: Thread;
  #hasNews = false;

  constructor(channel: Channel, root: Thread) {
    this.#channel = channel;
    this.#root = root;
    this.#totals = new Map(Object.entries(root.earlierTotals ?? {}));
  }

  /** By thread. */
  get totals(): Frame {
    return Object.fromEntries(this.#totals);
  }

  /** Whether these figures are new. Codex sends its last ones again whenever it has news of the account's limits. */
  isNew(threadId: string, tokenUsage: Frame): boolean {
    const {totalTokens} = asObject(tokenUsage.total);
    const before = this.#totals.get(threadId);
    const isRepeat =
      before === undefined ? threadId === this.#root.id && this.#root.repeatsOldUsage : totalTokens === before;
    this.#totals.set(threadId, totalTokens);
    return !isRepeat;
  }

  add(tokenUsage: Frame): void {
    const last = asObject(tokenUsage.last);
    this.#usage.inputTokens += asNumber(last.inputTokens);
    this.#usage.outputTokens += asNumber(last.outputTokens);
    this.#usage.cachedTokens += asNumber(last.cachedInputTokens);
    this.#hasNews = true;
  }

  report(): void {
    if (this.#hasNews) this.#channel.report({type: 'usage', usage: {...this.#usage}});
    this.#hasNews = false;
  }
}
