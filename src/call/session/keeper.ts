import {KeptAgent} from '../../agent/kept-agent.js';
import type {AgentLease, LeaseRequest} from '../../agent/lease.js';
import {type Budget, shareOf, withinTicks} from '../../base/budget.js';
import {Latch, within} from '../../base/clock.js';
import {CallFailure, messageOf} from '../../base/errors.js';
import type {Untimed} from '../../outcome/facts.js';
import {Ranges} from '../../outcome/ranges.js';
import type {Guard} from '../../registry/planted-paths.js';
import type {LocalCall, Shared} from '../local-call.js';
import type {Scope} from '../scope.js';

export type GuardedRequest = LeaseRequest & {guard: Guard};

/** What a call's outcome takes from the end of an agent that it never had. */
const OF_ENDING = new Set<Untimed['type']>(['teardown', 'range', 'caveat']);

type Held = {
  kept: KeptAgent;
  teardownMs: number;
  isLent: boolean;
  /** From before whatever a turn has left running, which may write between turns. */
  guard: Guard;
  hasStrays: Promise<boolean>;
  /** Of the last turn that has kept it. */
  sessionId?: string;
  callWithCopy?: string;
  conceal?(fact: Untimed): Untimed;
  /** By which other processes have it ended. */
  serial?: number;
  ending?: Promise<void>;
  ended: Latch;
};

/** Holds a session's agent from one turn to the next, and ends it when it has been idle for too long, or is of no more use. */
export class Keeper {
  readonly #shared: Shared;
  readonly #idleMs: number;
  #held: Held | undefined;
  /** The turn whose go it is. */
  #reservedBy: LocalCall | undefined;
  #stopIdling: (() => void) | undefined;
  /** Of endings that no outcome has told of. */
  #untold: Untimed[] = [];

  constructor(shared: Shared, idleMs: number) {
    this.#shared = shared;
    this.#idleMs = idleMs;
  }

  get hasAgent(): boolean {
    return this.#held !== undefined && !this.#held.ending;
  }

  get sessionId(): string | undefined {
    return this.#held?.sessionId;
  }

  get serial(): number | undefined {
    return this.#held?.serial;
  }

  /** It is this turn's go, until `conclude`. */
  async reserve(scope: Scope): Promise<void> {
    this.#reservedBy = scope.call;
    this.#stopIdling?.();
    await this.#held?.ending;
  }

  /** The agent that is kept, if it can serve this turn, and else a new one. `requestOf` looks at the folder as it is by then. */
  async lease(scope: Scope, requestOf: () => Promise<GuardedRequest | undefined>): Promise<AgentLease | undefined> {
    const held = this.#held;
    const offer = this.hasAgent && held?.sessionId === scope.spec.setup.resume ? await requestOf() : undefined;
    if (held && offer && (await this.#lend(held, offer, scope))) return this.#leaseOf(held, offer, scope);
    await this.#endFor(scope.call);
    if (scope.log.history.ranges.open.length > 0)
      throw new CallFailure('NO_CAPACITY', "Processes of the session's earlier agent could not be ended.");
    const request = scope.decided.isOpen ? undefined : await requestOf();
    const kept = request && (await KeptAgent.start(request, scope.spec.id, this.#shared.system));
    return kept && this.#leaseOf(this.#hold(kept, request), request, scope);
  }

  /** Before the turn settles. One that has had its go, and has not kept the agent, leaves none. Never rejects. */
  async conclude(call: LocalCall): Promise<void> {
    if (this.#reservedBy !== call) return;
    if (call.log.history.ranges.kept) {
      const isIdle = (): boolean => this.#reservedBy === call;
      void call.settled.opened.then(() => isIdle() && this.#beginIdling());
      return;
    }
    await this.#endFor(call, call.log.budget);
    this.#reservedBy = undefined;
  }

  /** Ends the agent, as soon as no turn has it. Never rejects. */
  async letGo(): Promise<void> {
    this.#held?.kept.spoilt.open();
    await this.#held?.ended.opened;
  }

  /** The facts of the endings between turns, each given once. */
  takeUntold(): Untimed[] {
    return this.#untold.splice(0);
  }

  #hold(kept: KeptAgent, {plan: {teardownMs}, guard}: GuardedRequest): Held {
    const held = {kept, teardownMs, guard, isLent: true, hasStrays: Promise.resolve(false), ended: new Latch()};
    this.#held = held;
    this.#shared.keepers?.add(this);
    void kept.spoilt.opened.then(() => (held.isLent ? undefined : this.#end(held)));
    return held;
  }

  async #lend(held: Held, request: GuardedRequest, scope: Scope): Promise<boolean> {
    const hasStrays = (await scope.until(held.hasStrays)) ?? true;
    if (held.ending || scope.decided.isOpen) return false;
    held.isLent = true;
    held.isLent = await held.kept.lendTo(request);
    if (!held.isLent) return false;
    if (hasStrays) scope.defer(budget => held.guard(budget, message => scope.call.warn(message)));
    else held.guard = request.guard;
    return true;
  }

  #leaseOf(held: Held, {plan}: GuardedRequest, scope: Scope): AgentLease {
    const {kept} = held;
    const lease = {agent: kept.agent, release: (budget: Budget) => this.#end(held, budget)};
    if (!plan.setup.staysAlive || !kept.agent.session.canBeKept) return lease;
    return {...lease, pause: budget => kept.pause(budget), keep: () => this.#keep(held, scope)};
  }

  #keep(held: Held, {spec, log, call}: Scope): boolean {
    const {hosted, system} = this.#shared;
    const {sessionId, hasRunTool} = log.history.transcript;
    if (held.kept.spoilt.isOpen || sessionId === undefined) return false;
    held.kept.rest();
    const look = async (): Promise<boolean> =>
      (await within(system.clock, shareOf({ms: held.teardownMs}, 'rung'), held.kept.agent.child.mayHaveStrays())) ??
      true;
    // An agent that only reads can plant nothing, and a look would slow each of its turns.
    const mayPlant = hasRunTool && spec.setup.permissions === 'workspace-write';
    held.hasStrays = held.hasStrays.then(had => (had || mayPlant) && look());
    held.isLent = false;
    held.sessionId = sessionId;
    held.conceal = call.concealer.conceal;
    held.callWithCopy = spec.worktree ? spec.id : undefined;
    held.serial ??= hosted?.add({
      steer: () => false,
      answer: async () => false,
      cancel: () => void this.letGo(),
      warn() {},
    });
    return true;
  }

  #beginIdling(): void {
    this.#reservedBy = undefined;
    if (this.hasAgent)
      this.#stopIdling = this.#shared.system.clock.after(this.#idleMs, () => void this.letGo(), {unref: true});
  }

  /** Ends an agent that this turn has not had, and tells the turn what became of its range. */
  async #endFor(call: LocalCall, budget?: Budget): Promise<void> {
    if (this.#held) await this.#end(this.#held, budget);
    for (const fact of this.takeUntold()) if (OF_ENDING.has(fact.type)) call.log.add(fact);
  }

  #end(held: Held, given?: Budget): Promise<void> {
    const {clock} = this.#shared.system;
    const budget = given ?? {clock, from: clock.now(), ms: held.teardownMs};
    held.ending ??= (held.isLent ? this.#endLent(held, budget) : this.#endIdle(held, budget)).finally(() => {
      if (held.serial !== undefined) this.#shared.hosted?.remove(held.serial);
      this.#shared.keepers?.delete(this);
      this.#held = undefined;
      held.ended.open();
    });
    return held.ending;
  }

  async #endLent({kept, serial}: Held, budget: Budget): Promise<void> {
    await kept.end(budget);
    if (serial !== undefined) this.#shared.hosted?.stored.store.forgetKept(kept.token).catch(() => {});
  }

  /** Never rejects. */
  async #endIdle({kept, guard, hasStrays, callWithCopy, conceal = fact => fact}: Held, budget: Budget): Promise<void> {
    this.#stopIdling?.();
    const warn = (message: string): unknown => this.#untold.push({type: 'caveat', message});
    const unknown = (error: unknown): Untimed[] => [
      {
        type: 'range',
        token: kept.token,
        range: 'unobservable',
        evidence: [],
        reaped: [],
        survivors: [],
        doubt: messageOf(error),
      },
    ];
    const facts = (await kept.end(budget).catch(unknown)).map(conceal);
    this.#untold.push(...facts);
    if (await hasStrays) await guard(budget, warn);
    const ranges = new Ranges();
    for (const fact of facts) ranges.add({...fact, at: 0});
    const [left] = ranges.open;
    // No further turn may come.
    if (left)
      process.emitWarning(`A session's agent has left processes. ${ranges.diagnosis}`, {code: 'TEARDOWN_FAILED'});
    const calls = this.#shared.hosted?.stored;
    const putAway = async (): Promise<void> => {
      // The turn whose go it is works on in the copy.
      if (callWithCopy && !left && !this.#reservedBy)
        for (const message of (await calls?.workspaces.retireUnused(callWithCopy)) ?? []) warn(message);
    };
    const forget = (): unknown => calls?.store.forgetKept(kept.token, left?.identity).catch(() => {});
    await withinTicks(budget, putAway().then(forget, forget));
  }
}
