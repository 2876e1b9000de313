import type {Provider} from '../contract.js';
import type {System} from '../process/system.js';
import type {LaunchPlan} from './agent.js';
import {invocationOf} from './invocation.js';
import {type AgentLease, coldLease, keyOf, type LeaseRequest} from './lease.js';
import {Standby} from './standby.js';

/** Also bounds how old the settings and instructions are that a standby read at its start. */
const EXPIRY_MS = 5 * 60_000;
/** A short turn is over by then, and need not share the processor with a starting standby. */
const RESTOCK_MS = 1000;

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

  /** A standby if one fits, or else a cold agent. Either way, the next call like this one finds a standby. */
  async lease(request: LeaseRequest): Promise<AgentLease | undefined> {
    const lease = (await this.#take(request)) ?? (await coldLease(request, this.#system));
    if (!lease) return undefined;
    const callOff = this.restock(request.plan, RESTOCK_MS);
    const restockNow = (): void => {
      callOff();
      this.restock(request.plan, 0);
    };
    return {agent: lease.agent, release: budget => lease.release(budget).finally(restockNow)};
  }

  /** An agent that is just what the plan would start, and that has just answered. */
  async #take({plan, invocation, owner, stop, recorded}: LeaseRequest): Promise<AgentLease | undefined> {
    const key = keyOf(plan, invocation);
    const stocked = this.#of(plan.provider).find(each => each.key === key && each.standby.isReady);
    if (!stocked) return undefined;
    this.#remove(stocked);
    const agent = await stocked.standby.handTo(owner, stop);
    if (agent) await recorded();
    else this.#end(stocked.standby);
    return agent && {agent, release: budget => agent.end(budget)};
  }

  /** Starts agents for calls like this one. Gives the way to call that off. */
  restock(plan: LaunchPlan, afterMs: number): () => void {
    return this.#system.clock.after(afterMs, () => this.#fill(plan), {unref: true});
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

  #fill(plan: LaunchPlan): void {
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
