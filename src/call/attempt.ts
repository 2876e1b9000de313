import {within} from '../process/clock.js';
import {newToken} from '../process/marks.js';
import type {System} from '../process/system.js';
import type {Fact} from '../settlement/facts.js';
import {Agent} from './agent.js';
import {checkAnswer} from './answer-check.js';
import {approver} from './approval.js';
import {invocationOf} from './invocation.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {Keeper, Surroundings} from './surroundings.js';
import {watch} from './watch.js';

/** How long an idle turn or a provisional verdict waits for the terminal frame. */
const PATIENCE_MS = 2000;
/** The share of `teardownMs` in which a timer lets the agent's unread frames go first. */
const CATCH_UP_SHARE = 0.1;

/** One agent, one range, one turn. */
export class Attempt {
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #system: System;
  readonly #keeper: Keeper | undefined;
  /** Steers that came before the agent accepted the turn. */
  readonly #steers: string[];
  #agent: Agent | undefined;
  #endPatience: (() => void) | undefined;

  constructor(plan: Plan, log: CallLog, {system, keeper}: Surroundings, steers: string[]) {
    this.#plan = plan;
    this.#log = log;
    this.#system = system;
    this.#keeper = keeper;
    this.#steers = steers;
  }

  async run(): Promise<void> {
    const {prompt, startupMs, teardownMs} = this.#plan;
    const {clock} = this.#system;
    const agent = await this.#launch();
    if (!agent) return;
    this.#agent = agent;

    const {conversation} = agent;
    const stopObserving = this.#log.observe(fact => this.#react(fact));
    const stopWatching = watch(agent, this.#plan, this.#log, this.#system, judge => this.afterCatchingUp(judge));
    const endStartup = clock.after(startupMs, () => {
      if (conversation.hasStarted) return;
      void this.afterCatchingUp(() => {
        if (!conversation.hasStarted) this.#log.add({type: 'timer', reason: 'startup', afterMs: startupMs});
      });
    });
    if (!this.#log.decided.isOpen) {
      void conversation.ask({action: 'handshake'}).then(isReady => {
        if (isReady && !this.#log.decided.isOpen) void conversation.ask({action: 'start', text: prompt});
      });
    }

    await this.#log.decided.opened;
    stopObserving();
    stopWatching();
    endStartup();
    this.#endPatience?.();
    const budget = {clock, from: this.#log.stoppingSince, ms: teardownMs};
    await Promise.all([agent.end(budget), this.#checkAnswer()]);
  }

  /** Lets what the agent has already written go before a timer. If the timer ends the turn, that wait was teardown. */
  async afterCatchingUp(judge: () => void): Promise<void> {
    const {clock} = this.#system;
    const firedAt = clock.now();
    if (this.#agent) await within(clock, this.#plan.teardownMs * CATCH_UP_SHARE, this.#agent.catchUp());
    if (this.#log.decided.isOpen) return;
    judge();
    if (this.#log.decided.isOpen) this.#log.stoppingSince = firedAt;
  }

  deliverSteers(): void {
    const conversation = this.#agent?.conversation;
    if (!conversation?.hasStarted || this.#log.decided.isOpen) return;
    for (const text of this.#steers.splice(0)) void conversation.ask({action: 'steer', text});
  }

  async #launch(): Promise<Agent | undefined> {
    const {provider, setup, teardownMs} = this.#plan;
    const token = newToken();
    const invocation = invocationOf(provider, setup);
    if ('problem' in invocation) {
      this.#log.add({type: 'spawn-failed', token, message: invocation.problem});
      return undefined;
    }
    this.#log.add({type: 'launch', token});
    await this.#keeper?.beforeSpawn();
    if (this.#log.decided.isOpen) {
      this.#log.add({type: 'spawn-failed', token, message: 'The call ended before the spawn.'});
      return undefined;
    }
    const owner = {note: this.#log.add, approve: approver(this.#plan, this.#log, this.#system.clock)};
    return Agent.launch(provider, setup, {...invocation, token, cwd: setup.cwd, teardownMs}, this.#system, owner);
  }

  async #checkAnswer(): Promise<void> {
    const {validate, teardownMs} = this.#plan;
    const {arbiter} = this.#log;
    if (!validate || !arbiter.awaitsCheck) return;
    const check = await within(
      this.#system.clock,
      teardownMs / 2,
      checkAnswer(arbiter.transcript.details.text, validate),
    );
    this.#log.add({type: 'checked', ...(check ?? {problem: "the schema's own check did not finish"})});
  }

  #react(fact: Fact): void {
    // Later, so that the provider is not called back from inside its own report.
    if (fact.type === 'started') queueMicrotask(() => this.deliverSteers());
    if (fact.type === 'idle' || ('provisional' in fact && fact.provisional)) {
      this.#endPatience ??= this.#system.clock.after(PATIENCE_MS, () =>
        this.afterCatchingUp(() => this.#losePatience()),
      );
    }
  }

  #losePatience(): void {
    this.#endPatience = undefined;
    this.#log.add({type: 'patience-over'});
    if (!this.#log.decided.isOpen) void this.#agent?.conversation.ask({action: 'probe'});
  }
}
