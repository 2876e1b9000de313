import {CallFailure} from '../../settlement/errors.js';
import type {Step} from '../scope.js';
import type {Slots} from '../slots.js';
import {confirmRoom} from './admit.js';

/** Holds one of the bridge's places until the call has settled, or waits to retry. */
export const slot =
  (slots: Slots): Step =>
  async (scope, next) => {
    const {call, log, spec} = scope;
    const ticket = slots.take();
    const mustWait = !ticket.isOpen;
    scope.defer(() => {
      if (log.arbiter.retryNow) return slots.release(ticket);
      // Without a journal nobody would ever look at that range again, and so free its place.
      void call.settled.opened.then(({kind}) =>
        slots.release(ticket, call.recorder && kind === 'teardown-failure' ? spec.id : undefined),
      );
    });
    if (mustWait) scope.note({type: 'queued'});
    const refusal = await scope.until(ticket.opened);
    if (refusal) throw new CallFailure('NO_CAPACITY', refusal);
    if (mustWait && !scope.decided.isOpen) await confirmRoom(scope);
    await next();
  };
