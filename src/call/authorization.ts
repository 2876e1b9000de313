import {messageOf} from '../settlement/errors.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {LaunchRequest, Surroundings} from './surroundings.js';

/** Asks the host at the last moment. When this gives false, the call has a verdict. */
export async function mayLaunch(
  stage: LaunchRequest['stage'],
  {id, label}: Plan,
  log: CallLog,
  {authorize, keeper}: Surroundings,
): Promise<boolean> {
  const {decided} = log;
  if (!authorize || decided.isOpen) return !decided.isOpen;
  const unwanted = new AbortController();
  let why = '';
  try {
    const answer = authorize({id, label, stage, attempt: log.arbiter.attempt, signal: unwanted.signal});
    if (typeof answer !== 'boolean') log.add({type: 'queued', waitsFor: "the host's permission to launch"});
    const isAllowed = (await decided.unless(Promise.resolve(answer))) === true;
    if (isAllowed && answer !== true) await keeper?.confirmRoom();
    if (isAllowed || decided.isOpen) return !decided.isOpen;
  } catch (error) {
    why = ` (authorize failed: ${messageOf(error)})`;
  } finally {
    unwanted.abort();
  }
  log.add({type: 'cancel', reason: 'refused', message: `The host refused to launch the ${stage}${why}.`});
  return false;
}
