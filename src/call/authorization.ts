import {messageOf} from '../settlement/errors.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {Authorize, LaunchRequest} from './surroundings.js';

/** Asks the host at the last moment. When this gives false, the call has a verdict. */
export async function mayLaunch(
  stage: LaunchRequest['stage'],
  {id, label}: Plan,
  log: CallLog,
  authorize?: Authorize,
): Promise<boolean> {
  const {decided} = log;
  if (!authorize || decided.isOpen) return !decided.isOpen;
  const unwanted = new AbortController();
  let why = '';
  try {
    const answer = authorize({id, label, stage, attempt: log.arbiter.attempt, signal: unwanted.signal});
    if (typeof answer !== 'boolean') log.add({type: 'queued', waitsFor: "the host's permission to launch"});
    if ((await decided.unless(Promise.resolve(answer))) === true || decided.isOpen) return !decided.isOpen;
  } catch (error) {
    why = ` (authorize failed: ${messageOf(error)})`;
  } finally {
    unwanted.abort();
  }
  log.add({type: 'cancel', reason: 'refused', message: `The host refused to launch the ${stage}${why}.`});
  return false;
}
