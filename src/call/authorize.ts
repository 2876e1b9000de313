import {CallFailure, messageOf} from '../base/errors.js';
import type {LaunchRequest} from '../request/request.js';
import {confirmRoom} from './admit.js';
import type {Scope} from './scope.js';

/** Asks at the last moment before a launch, and throws unless the host allows it. A verdict ends the wait. */
export async function askHost(scope: Scope, stage: LaunchRequest['stage']): Promise<void> {
  const {id, label} = scope.spec;
  const {authorize: ask} = scope.call.shared;
  if (!ask) return;
  const refusal = (why = ''): Error =>
    new CallFailure('CANCELLED', `The host refused to launch the ${stage}${why}.`, 'refused');
  const unwanted = new AbortController();
  let [answer, isAllowed]: unknown[] = [];
  try {
    answer = ask({id, label, stage, attempt: scope.log.history.stage.attempt.number, signal: unwanted.signal});
    if (typeof answer !== 'boolean') scope.note({type: 'queued', waitsFor: "the host's permission to launch"});
    isAllowed = await scope.until(Promise.resolve(answer));
  } catch (error) {
    throw refusal(` (authorize failed: ${messageOf(error)})`);
  } finally {
    unwanted.abort();
  }
  if (scope.decided.isOpen) return;
  if (isAllowed !== true) throw refusal();
  if (answer !== true) await confirmRoom(scope);
}
