import {type Latch, within} from '../process/clock.js';
import {newToken} from '../process/marks.js';
import type {System} from '../process/system.js';
import type {Fact, Untimed} from '../settlement/facts.js';
import {Agent} from './agent.js';
import {checkAnswer} from './answer-check.js';
import {approver} from './approval.js';
import type {Conversation} from './conversation.js';
import {invocationOf} from './invocation.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {Keeper, Standbys, Surroundings} from './surroundings.js';
import {watch} from './watch.js';

/** How long an idle turn or a provisional verdict waits for the terminal frame. */
const PATIENCE_MS = 2000;
/** The share of `teardownMs` in which a timer lets the agent's unread frames go first. */
const CATCH_UP_SHARE = 0.1;

/** A short turn is over by then, and need not share the processor with a starting standby. */
const RESTOCK_MS = 1000;

/** One agent, one range, one turn. */
export class Attempt {
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #system: System;
  readonly #keeper: Keeper | undefined;
  readonly #standbys: Standbys | undefined;
  /** Steers that came before the agent accepted the turn. */
  readonly #steers: string[];
  /** This attempt's own, which stays open when a retry follows. */
  readonly #decided: Latch;
  #isOver = false;
  #agent: Agent | undefined;
  #endPatience: (() => void) | undefined;

  constructor(plan: Plan, log: CallLog, {system, keeper, standbys}: Surroundings, steers: string[]) {
    this.#plan = plan;
    this.#log = log;
    this.#decided = log.decided;
    this.#system = system;
    this.#keeper = keeper;
    // A standby could not have opened that session, or read what the prepare has only now put there.
    const mayStandBy = plan.provider.standby && plan.setup.resume === undefined && plan.prepare === undefined;
    this.#standbys = mayStandBy ? standbys : undefined;
    this.#steers = steers;
  }

  async run(): Promise<void> {
    const {startupMs, teardownMs} = this.#plan;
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
    const callOffRestock = this.#standbys?.restock(this.#plan, RESTOCK_MS);
    void this.#begin(conversation);

    await this.#decided.opened;
    stopObserving();
    stopWatching();
    endStartup();
    this.#endPatience?.();
    const budget = {clock, from: this.#log.stoppingSince, ms: teardownMs};
    const ended = agent.end(budget);
    await Promise.all([ended, this.#checkAnswer(ended)]);
    this.#isOver = true;
    callOffRestock?.();
    this.#standbys?.restock(this.#plan, 0);
  }

  /** Lets what the agent has already written go before a timer. If the timer ends the turn, that wait was teardown. */
  async afterCatchingUp(judge: () => void, when: 'undecided' | 'always' = 'undecided'): Promise<void> {
    const {clock} = this.#system;
    const firedAt = clock.now();
    if (this.#agent && !this.#decided.isOpen)
      await within(clock, this.#plan.teardownMs * CATCH_UP_SHARE, this.#agent.catchUp());
    const wasOpen = !this.#decided.isOpen;
    if (wasOpen || when === 'always') judge();
    if (wasOpen && this.#decided.isOpen) this.#log.stoppingSince = firedAt;
  }

  deliverSteers(): void {
    const conversation = this.#agent?.conversation;
    if (!conversation?.hasStarted || this.#decided.isOpen) return;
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
    // A late word of this agent must not reach the next attempt.
    const note = (fact: Untimed): void => {
      if (!this.#isOver) this.#log.add(fact);
    };
    const owner = {note, approve: approver(this.#plan, this.#log, this.#system.clock)};
    const standby = await this.#standbys?.take(this.#plan, invocation, owner, this.#decided);
    if (!standby) this.#log.add({type: 'launch', token, resume: setup.resume});
    await this.#keeper?.beforeSpawn();
    const launch = {...invocation, token, cwd: setup.cwd, teardownMs};
    return standby ?? Agent.launch(provider, setup, launch, this.#system, owner, this.#decided);
  }

  async #begin(conversation: Conversation): Promise<void> {
    if (this.#decided.isOpen) return;
    const isReady = conversation.hasShakenHands || (await conversation.ask({action: 'handshake'}));
    if (isReady && !this.#decided.isOpen) await conversation.ask({action: 'start', text: this.#plan.prompt});
  }

  async #checkAnswer(ended: Promise<void>): Promise<void> {
    const {validate, teardownMs} = this.#plan;
    const {arbiter, stoppingSince} = this.#log;
    const {clock} = this.#system;
    if (!validate || !arbiter.awaitsCheck) return;
    const {text} = arbiter.transcript.details;
    let check = await within(clock, teardownMs / 2, checkAnswer(text, validate));
    if (check?.problem !== undefined) {
      // The end of an answer can trail the verdict.
      await ended;
      const whole = arbiter.transcript.details.text;
      if (whole !== text)
        check = await within(clock, stoppingSince + teardownMs - clock.now(), checkAnswer(whole, validate));
    }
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
    if (!this.#decided.isOpen) void this.#agent?.conversation.ask({action: 'probe'});
  }
}
