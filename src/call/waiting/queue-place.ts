import {CallFailure} from '../../base/errors.js';
import {confirmRoom} from '../admit.js';
import type {LocalCall} from '../local-call.js';
import type {Scope} from '../scope.js';
import type {Place} from './agent-places.js';
import type {Ticket} from './slots.js';
import {UsageLimits} from './usage-limits.js';

/**
 * All that a call waits for before a stage, in this order: the end of its agent's pause, one of the bridge's `maxConcurrent` places,
 * and one of the agent's `jobs`. Who holds a later one never waits for an earlier one, so no two calls wait for each other.
 */
export class QueuePlace {
  readonly #call: LocalCall;
  readonly #limits: UsageLimits;
  /** Held until the call retries, pauses or has settled. */
  #ofBridge: Ticket | undefined;
  /** Held until the turn is over. It is taken before the stages that lead up to that, so that a waiting call has no new copy. */
  #ofAgent: Place | undefined;

  constructor(call: LocalCall) {
    this.#call = call;
    this.#limits = new UsageLimits(call);
    // Without a journal nobody would ever look at that range again, and so free its place.
    void call.settled.opened.then(({id, kind}) =>
      this.giveUp(call.recorder && kind === 'teardown-failure' ? id : undefined),
    );
  }

  /** Waits for what the call does not hold yet. */
  readonly take = async (scope: Scope): Promise<void> => {
    const isTurn = scope.log.history.stage.name === 'turn';
    if (isTurn) scope.defer(() => this.#leaveAgent());
    const needsAgent = leadsToTurn(this.#call);
    const mayPause = needsAgent && scope.spec.maxWaitMs !== undefined;
    do {
      const isOurs = !mayPause || (await this.#limits.awaitReset(scope, () => this.giveUp()));
      if (this.#call.shared.slots) await this.#takeOfBridge(scope);
      if (!isOurs || !needsAgent) return;
      if (scope.spec.jobs) await this.#takeOfAgent(scope);
    } while (mayPause && !scope.decided.isOpen && !(await this.#limits.mayGo(scope)));
    if (isTurn) this.#limits.watchTurn(scope);
  };

  /** With `heldBy`, the bridge's place stays taken, since that call's processes may still be alive. */
  giveUp(heldBy?: string): void {
    this.#leaveAgent();
    if (this.#ofBridge) this.#call.shared.slots?.release(this.#ofBridge, heldBy);
    this.#ofBridge = undefined;
  }

  #leaveAgent(): void {
    this.#limits.giveUpTest();
    this.#ofAgent?.leave();
    this.#ofAgent = undefined;
  }

  async #takeOfBridge(scope: Scope): Promise<void> {
    if (this.#ofBridge || scope.decided.isOpen) return;
    this.#ofBridge = this.#call.shared.slots?.take();
    if (this.#ofBridge) await awaitTicket(scope, this.#ofBridge, 'NO_CAPACITY');
  }

  async #takeOfAgent(scope: Scope): Promise<void> {
    const {log, spec, shared, system} = this.#call;
    const agent = log.history.provider;
    const jobs = spec.jobs?.[agent];
    if (jobs === undefined || this.#ofAgent || scope.decided.isOpen) return;
    await scope.until(system.platform.learnNestingDepth());
    if (scope.decided.isOpen) return;
    const asker = {call: spec.id, token: system.random.uuid()};
    const place = shared.places.take({...asker, agent, jobs, depth: system.platform.nestingDepth()});
    this.#ofAgent = place;
    await scope.until(place.isAsked);
    await awaitTicket(scope, place.ticket, 'JOURNAL_UNAVAILABLE', `a place among the jobs of ${agent}`);
  }
}

/** `code` is that of a ticket which opens with a refusal. */
async function awaitTicket(scope: Scope, ticket: Ticket, code: CallFailure['code'], waitsFor?: string): Promise<void> {
  const mustWait = !ticket.isOpen && !scope.decided.isOpen;
  if (mustWait) scope.note({type: 'queued', waitsFor});
  const refusal = mustWait ? await scope.call.time.waiting(scope.until(ticket.opened)) : ticket.value;
  if (refusal) throw new CallFailure(code, refusal);
  if (mustWait && !scope.decided.isOpen) await confirmRoom(scope);
}

/** Whether the present stage is a turn that needs its agent, or comes before one. */
function leadsToTurn({log, conversation, beginning}: LocalCall): boolean {
  const {stage, plan} = log.history;
  if (stage.attempt.number > 1) return stage.name === 'turn';
  const past = conversation.value?.takenUp?.past ?? beginning.checkpoint?.past;
  const later = stage.standing === 'working' ? plan.stages.slice(plan.stages.indexOf(stage.name)) : [];
  return later.includes('turn') && !past?.hasCompleted;
}
