// From each way to ask for a call to the task that a host begins, or that a worker is handed.
import {invalid} from '../base/errors.js';
import type {Outcome} from '../outcome/outcome.js';
import {continued, earlierCall} from '../registry/continuation.js';
import {landingOf, retryOf} from '../registry/taken-up.js';
import type {Task} from '../request/check.js';
import type {CallRequest, ContinueRequest, ReviewRequest, TakeUpRequest} from '../request/request.js';
import {asCall} from '../request/review-request.js';
import {text} from '../request/value-types.js';
import {asObject} from '../wire/shape.js';
import type {AnyRequest, Continuing} from './api.js';
import type {Host} from './host.js';

export const CONTINUING = {continues: text('ID'), retryOf: text('ID'), landingOf: text('ID')};

/** A `retry` of a call that is `ok` has nothing to do, and gives that call's outcome instead. */
export async function taskOf(host: Host, request: AnyRequest, how: Continuing): Promise<Task | Outcome> {
  if (Object.keys(CONTINUING).filter(key => Reflect.get(how, key) !== undefined).length > 1)
    throw invalid('`continues`, `retryOf` and `landingOf` each name the earlier call. Give one of them.');
  if (how.continues !== undefined) {
    const earlier = await earlierCall(how.continues, await host.journalWith(how.continues, 'continue'));
    return host.accept(...continued(earlier, request as ContinueRequest));
  }
  if (how.landingOf !== undefined) {
    const calls = await host.journalWith(how.landingOf, 'land');
    return host.accept(...(await landingOf(how.landingOf, request as TakeUpRequest, calls)));
  }
  if (how.retryOf !== undefined) {
    const found = await retryOf(how.retryOf, request as TakeUpRequest, await host.journalWith(how.retryOf, 'retry'));
    return Array.isArray(found) ? host.accept(...found) : found;
  }
  return 'providers' in asObject(request)
    ? reviewOf(host, request as ReviewRequest)
    : host.accept(request as CallRequest);
}

export function reviewOf(host: Host, request: ReviewRequest): Task {
  return host.accept(...asCall(request));
}
