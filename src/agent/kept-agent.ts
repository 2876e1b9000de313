import {type Budget, shareOf} from '../base/budget.js';
import {Latch, within} from '../base/clock.js';
import {OF_TURN} from '../contract.js';
import type {Untimed} from '../outcome/facts.js';
import type {System} from '../process/system.js';
import type {Agent, Owner} from './agent.js';
import {invocationOf} from './invocation.js';
import {coldLease, keyOf, type LeaseRequest} from './lease.js';
import {NO_TURN} from './tools/run.js';

/** An agent that takes longer to answer is started again. */
const ANSWER_MS = 2000;
const SPOILING = new Set<Untimed['type']>(['exit', 'gone', 'fault', 'not-at-rest']);
/** They tell a further turn which processes the agent is. */
const OF_RANGE = new Set<Untimed['type']>(['spawned', 'identified']);

/** An agent that serves turn after turn. Between two it has no owner: what it says then goes nowhere, and what it asks is denied. */
export class KeptAgent {
  /** Opens when it can serve no further turn. */
  readonly spoilt: Latch;
  readonly agent: Agent;
  readonly #relay: Relay;
  readonly #system: System;
  readonly #key: string | undefined;
  readonly #startedBy: string;
  readonly #lastWordsMs: number;

  /** For the call with this id. Gives none as `coldLease` does. */
  static async start(request: LeaseRequest, id: string, system: System): Promise<KeptAgent | undefined> {
    const relay = new Relay(request.owner);
    const lease = await coldLease({...request, owner: relay}, system);
    return lease && new KeptAgent(lease.agent, relay, request, id, system);
  }

  private constructor(agent: Agent, relay: Relay, request: LeaseRequest, id: string, system: System) {
    this.agent = agent;
    this.#relay = relay;
    this.spoilt = relay.spoilt;
    this.#system = system;
    this.#key = lastingKeyOf(request);
    this.#startedBy = id;
    this.#lastWordsMs = request.plan.provider.lastWordsMs ?? 0;
  }

  get token(): string {
    return this.agent.child.range.token;
  }

  /** Gives the agent to a further turn, if it is what that would start, and answers now. Otherwise that turn hears nothing of it. */
  async lendTo(request: LeaseRequest): Promise<boolean> {
    const {plan, owner, stop} = request;
    if (this.spoilt.isOpen || this.#key === undefined || this.#key !== lastingKeyOf(request)) return false;
    const ofTurn = Object.fromEntries(OF_TURN.map(field => [field, plan.setup[field]]));
    const heard = this.#relay.listen();
    const asking = this.agent.session.ask({action: 'next-turn', ofTurn});
    const isReady = await within(this.#system.clock, ANSWER_MS, stop.unless(this.spoilt.unless(asking)));
    if (!isReady || this.spoilt.isOpen) return false;
    this.#relay.owner = owner;
    owner.note({type: 'launch', token: this.token, resume: plan.setup.resume, startedBy: this.#startedBy});
    for (const fact of [...this.#relay.ofRange, ...heard]) owner.note(fact);
    return true;
  }

  /** Resolves when the agent has said its last words of the turn. */
  async pause(budget: Budget): Promise<void> {
    const {clock} = budget;
    const limitMs = shareOf(budget, 'catchUp');
    if (this.#lastWordsMs > 0) await within(clock, Math.min(this.#lastWordsMs, limitMs), this.spoilt.opened);
    await within(clock, limitMs, this.agent.catchUp());
  }

  /** The turn lets go. */
  rest(): void {
    void this.agent.session.ask({action: 'rest'});
    this.#relay.note({type: 'kept', token: this.token});
    this.#relay.owner = undefined;
  }

  /** Ends the range. Gives the facts of that, unless a turn has the agent, and so hears them. */
  async end(budget: Budget): Promise<Untimed[]> {
    const heard = this.#relay.listen();
    await this.agent.end(budget);
    return [...(this.#relay.exit ? [this.#relay.exit] : []), ...heard];
  }
}

/** Stands for whichever turn has the agent. */
class Relay implements Owner {
  readonly spoilt = new Latch();
  readonly ofRange: Untimed[] = [];
  owner: Owner | undefined;
  exit: Untimed | undefined;
  #heard: Untimed[] | undefined;

  constructor(owner: Owner) {
    this.owner = owner;
  }

  get unrecorded(): Owner['unrecorded'] {
    return this.owner?.unrecorded;
  }

  /** Gathers the facts from now on, until a turn has the agent. */
  listen(): Untimed[] {
    this.#heard = [];
    return this.#heard;
  }

  readonly note = (fact: Untimed): void => {
    if (SPOILING.has(fact.type)) this.spoilt.open();
    if (OF_RANGE.has(fact.type)) this.ofRange.push(fact);
    if (fact.type === 'exit') this.exit = fact;
    if (this.owner) this.#heard = undefined;
    this.owner?.note(fact);
    this.#heard?.push(fact);
  };

  readonly approve: Owner['approve'] = async (...asked) => this.#asked()?.approve(...asked) ?? false;

  readonly callTool: Owner['callTool'] = async (...asked) => this.#asked()?.callTool(...asked) ?? NO_TURN;

  /** An agent that asks for something between turns is at work. */
  #asked(): Owner | undefined {
    if (!this.owner) this.spoilt.open();
    return this.owner;
  }
}

/** Leaves out what the provider decides on, and the session, which the agent is in. */
function lastingKeyOf({plan, owner}: LeaseRequest): string | undefined {
  const cleared = Object.fromEntries([...OF_TURN, 'resume', 'fork'].map(field => [field, undefined]));
  const setup = Object.fromEntries(
    Object.entries({...plan.setup, ...cleared}).sort(([a], [b]) => (a < b ? -1 : 1)),
  ) as typeof plan.setup;
  const invocation = invocationOf(plan.provider, setup);
  const key = 'problem' in invocation ? undefined : keyOf({...plan, setup}, invocation);
  // The setup has only stand-ins for the keys of MCP servers, which may have been renewed.
  return key && key + JSON.stringify(owner.unrecorded?.secrets);
}
