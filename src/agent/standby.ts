import {Latch, within} from '../base/clock.js';
import type {Untimed} from '../outcome/facts.js';
import {Ranges} from '../outcome/ranges.js';
import type {Invocation} from '../process/platform.js';
import type {System} from '../process/system.js';
import {Agent, type LaunchPlan, type Owner} from './agent.js';
import {NO_TURN} from './tools/run.js';

const PING_MS = 250;
/** An idle agent that says this much is not idle. */
const MAX_FACTS = 1000;
const SPOILING = new Set<Untimed['type']>(['spawn-failed', 'exit', 'gone', 'fault', 'failed', 'completed', 'started']);

/** An agent that has shaken hands and waits for its one turn. The call that takes it also takes its facts. */
export class Standby {
  readonly #system: System;
  readonly #teardownMs: number;
  readonly #facts: Untimed[] = [];
  readonly #ranges = new Ranges();
  readonly #launching: Promise<void>;
  /** Opens if it turns out useless before a call has it. */
  readonly spoilt = new Latch();
  #agent: Agent | undefined;
  #owner: Owner | undefined;

  constructor(plan: LaunchPlan, invocation: Invocation, system: System) {
    this.#system = system;
    this.#teardownMs = plan.teardownMs;
    const token = system.newToken();
    const relay: Owner = {
      note: fact => (this.#owner ? this.#owner.note(fact) : this.#keep(fact)),
      approve: async (...asked) => this.#owner?.approve(...asked) ?? false,
      callTool: async () => NO_TURN,
    };
    this.#keep({type: 'launch', token});
    this.#launching = Agent.launch(plan, {...invocation, token}, system, relay, this.spoilt).then(agent => {
      this.#agent = agent;
      void agent?.session.ask({action: 'handshake'});
    });
  }

  get isReady(): boolean {
    return this.#agent?.session.hasShakenHands === true && !this.spoilt.isOpen;
  }

  /** Gives the agent to `owner`, if it answers now: a living process may have gone deaf. */
  async handTo(owner: Owner, stop: Latch<unknown>): Promise<Agent | undefined> {
    const agent = this.#agent;
    if (!agent?.session.canPing) return undefined;
    const answer = stop.unless(this.spoilt.unless(agent.session.ask({action: 'ping'})));
    if (!(await within(this.#system.clock, PING_MS, answer)) || this.spoilt.isOpen) return undefined;
    this.#owner = owner;
    for (const fact of this.#facts.splice(0)) owner.note(fact);
    return agent;
  }

  /** Gives a diagnosis if its range could not be emptied. */
  async end(): Promise<string | undefined> {
    const {clock} = this.#system;
    this.spoilt.open();
    await this.#launching;
    await this.#agent?.end({clock, from: clock.now(), ms: this.#teardownMs});
    return this.#ranges.open.length > 0 ? this.#ranges.diagnosis : undefined;
  }

  #keep(fact: Untimed): void {
    this.#ranges.add({...fact, at: 0});
    if (this.spoilt.isOpen) return;
    if (this.#facts.push(fact) > MAX_FACTS || SPOILING.has(fact.type)) this.spoilt.open();
  }
}
