import {CallFailure} from '../base/errors.js';
import {confirmRoom} from './admit.js';
import type {LocalCall} from './local-call.js';
import type {Scope} from './scope.js';
import type {Ticket} from './slots.js';

/** A call's hold on one of the bridge's `maxConcurrent` places, from before its first stage until it retries or has settled. */
export class QueuePlace {
  readonly #call: LocalCall;
  #ticket: Ticket | undefined;

  constructor(call: LocalCall) {
    this.#call = call;
    // Without a journal nobody would ever look at that range again, and so free its place.
    void call.settled.opened.then(({id, kind}) =>
      this.giveUp(call.recorder && kind === 'teardown-failure' ? id : undefined),
    );
  }

  /** Waits in the queue, unless the call has a place. */
  readonly take = async (scope: Scope): Promise<void> => {
    const {slots} = this.#call.shared;
    if (!slots || this.#ticket) return;
    this.#ticket = slots.take();
    const mustWait = !this.#ticket.isOpen;
    if (mustWait) scope.note({type: 'queued'});
    const refusal = await scope.until(this.#ticket.opened);
    if (refusal) throw new CallFailure('NO_CAPACITY', refusal);
    if (mustWait && !scope.decided.isOpen) await confirmRoom(scope);
  };

  /** With `heldBy`, the place stays taken, since that call's processes may still be alive. */
  giveUp(heldBy?: string): void {
    if (this.#ticket) this.#call.shared.slots?.release(this.#ticket, heldBy);
    this.#ticket = undefined;
  }
}
