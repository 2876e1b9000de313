import {statSync} from 'node:fs';
import type {Provider} from '../contract.js';
import type {Invocation} from '../process/platform.js';
import type {System} from '../process/system.js';
import type {Latch} from '../time/clock.js';
import type {Agent, Owner, Recipe} from './agent.js';
import {invocationOf} from './invocation.js';
import {Standby} from './standby.js';

/** Also bounds how old the settings and instructions are that a standby read at its start. */
const EXPIRY_MS = 5 * 60_000;

type Stocked = {provider: Provider; key: string; standby: Standby; callOff(): void};

/** Keeps each provider's `standby` agents ready, started as its latest call needed them. No timer here keeps the host alive. */
export class StandbyPool {
  readonly #system: System;
  /** Oldest first. */
  readonly #stock = new Set<Stocked>();
  readonly #ending = new Set<Promise<void>>();
  readonly #warnings: string[] = [];
  #isClosed = false;

  constructor(system: System) {
    this.#system = system;
  }

  /** An agent that is just what the recipe would start, and that has just answered. */
  async take(recipe: Recipe, invocation: Invocation, owner: Owner, stop: Latch<unknown>): Promise<Agent | undefined> {
    const key = keyOf(recipe, invocation);
    const stocked = this.#of(recipe.provider).find(each => each.key === key && each.standby.isReady);
    if (!stocked) return undefined;
    this.#remove(stocked);
    const agent = await stocked.standby.handTo(owner, stop);
    if (!agent) this.#end(stocked.standby);
    return agent;
  }

  /** Starts agents for calls like this one. Gives the way to call that off. */
  restock(recipe: Recipe, afterMs: number): () => void {
    return this.#system.clock.after(afterMs, () => this.#fill(recipe), {unref: true});
  }

  /** What became of standbys that no call took. Each warning is given once. */
  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const stocked of this.#stock) this.#discard(stocked);
    await Promise.all(this.#ending);
  }

  #fill(recipe: Recipe): void {
    const {provider} = recipe;
    const invocation = invocationOf(provider, recipe.setup);
    if (this.#isClosed || 'problem' in invocation) return;
    const key = keyOf(recipe, invocation);
    if (key === undefined) return;
    const wanted = provider.standby ?? 0;
    // One at a time, so that calls which take turns between two setups each find theirs.
    const other = this.#of(provider).find(each => each.key !== key);
    if (other && this.#of(provider).length >= wanted) this.#discard(other);
    while (this.#of(provider).length < wanted) {
      const standby = new Standby(recipe, invocation, this.#system);
      const discard = (): void => this.#discard(stocked);
      const stocked = {provider, key, standby, callOff: this.#system.clock.after(EXPIRY_MS, discard, {unref: true})};
      this.#stock.add(stocked);
      void standby.spoilt.opened.then(discard);
    }
  }

  #of(provider: Provider): Stocked[] {
    return [...this.#stock].filter(each => each.provider === provider);
  }

  #remove(stocked: Stocked): boolean {
    stocked.callOff();
    return this.#stock.delete(stocked);
  }

  #discard(stocked: Stocked): void {
    if (this.#remove(stocked)) this.#end(stocked.standby);
  }

  #end(standby: Standby): void {
    const ending = standby.end().then(diagnosis => {
      this.#ending.delete(ending);
      if (diagnosis === undefined) return;
      const message = `A standby agent that was discarded has left processes. ${diagnosis}`;
      this.#warnings.push(message);
      // No further call may come.
      process.emitWarning(message, {code: 'TEARDOWN_FAILED'});
    });
    this.#ending.add(ending);
  }
}

/** Equal only if an agent started for one recipe is exactly what the other would start, in the very same folder. */
function keyOf({setup, teardownMs}: Recipe, invocation: Invocation): string | undefined {
  try {
    const {ino, birthtimeMs} = statSync(setup.cwd);
    return JSON.stringify([setup, teardownMs, invocation, ino, birthtimeMs]);
  } catch {
    return undefined;
  }
}
