import {statSync} from 'node:fs';
import type {Agent, Owner} from '../call/agent.js';
import {invocationOf} from '../call/invocation.js';
import type {Provider} from '../call/seam.js';
import {Standby, type StandbyPlan} from '../call/standby.js';
import type {Standbys} from '../call/surroundings.js';
import type {Latch} from '../process/clock.js';
import type {Invocation} from '../process/marks.js';
import type {System} from '../process/system.js';

/** Also bounds how old the settings and instructions are that a standby read at its start. */
const EXPIRY_MS = 5 * 60_000;

type Stocked = {provider: Provider; key: string; standby: Standby; callOff(): void};

/** Keeps each provider's `standby` agents ready, started as its latest call needed them. No timer here keeps the host alive. */
export class StandbyPool implements Standbys {
  readonly #system: System;
  /** Oldest first. */
  readonly #stock = new Set<Stocked>();
  readonly #ending = new Set<Promise<void>>();
  #isClosed = false;

  constructor(system: System) {
    this.#system = system;
  }

  async take(plan: StandbyPlan, invocation: Invocation, owner: Owner, stop: Latch): Promise<Agent | undefined> {
    const key = keyOf(plan, invocation);
    const stocked = this.#of(plan.provider).find(each => each.key === key && each.standby.isReady);
    if (!stocked) return undefined;
    this.#remove(stocked);
    const agent = await stocked.standby.handTo(owner, stop);
    if (!agent) this.#end(stocked.standby);
    return agent;
  }

  restock(plan: StandbyPlan, afterMs: number): () => void {
    return this.#system.clock.after(afterMs, () => this.#fill(plan), {unref: true});
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const stocked of this.#stock) this.#discard(stocked);
    await Promise.all(this.#ending);
  }

  #fill(plan: StandbyPlan): void {
    const {provider} = plan;
    const invocation = invocationOf(provider, plan.setup);
    if (this.#isClosed || 'problem' in invocation) return;
    const key = keyOf(plan, invocation);
    if (key === undefined) return;
    const wanted = provider.standby ?? 0;
    // One at a time, so that calls which take turns between two setups each find theirs.
    const other = this.#of(provider).find(each => each.key !== key);
    if (other && this.#of(provider).length >= wanted) this.#discard(other);
    while (this.#of(provider).length < wanted) {
      const standby = new Standby(plan, invocation, this.#system);
      const discard = (): void => this.#discard(stocked);
      const stocked = {provider, key, standby, callOff: this.#system.clock.after(EXPIRY_MS, discard, {unref: true})};
      this.#stock.add(stocked);
      void standby.spoilt.then(discard);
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
    const ending = standby.end().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}

/** Equal only if an agent started for one plan is exactly what the other would start, in the very same folder. */
function keyOf({setup, teardownMs}: StandbyPlan, invocation: Invocation): string | undefined {
  try {
    const {ino, birthtimeMs} = statSync(setup.cwd);
    return JSON.stringify([setup, teardownMs, invocation, ino, birthtimeMs]);
  } catch {
    return undefined;
  }
}
