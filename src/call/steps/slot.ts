import {CallFailure} from '../../settlement/errors.js';
import type {Step} from '../scope.js';
import {confirmRoom} from './admit.js';

/** Holds one of the bridge's places for as long as the attempt may have a process. */
export const slot: Step = async (scope, next) => {
  const {call, log, spec} = scope;
  const place = call.shared.slots.take();
  scope.defer(() => {
    if (log.arbiter.ranges.open.length === 0) return place.release();
    // Without a journal nobody would ever look at that range again, and so free its place.
    void call.settled.opened.then(({kind}) =>
      place.release(call.recorder && kind === 'teardown-failure' ? spec.id : undefined),
    );
  });
  if (!place.isGranted) scope.note({type: 'queued'});
  const refusal = await scope.until(place.granted);
  if (refusal) throw new CallFailure('NO_CAPACITY', refusal);
  if (!place.isGranted && !scope.decided.isOpen) await confirmRoom(scope);
  await next();
};
