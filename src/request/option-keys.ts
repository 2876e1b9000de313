// A request has `watchdog: {stallAfterMs}`, where the option table has the key `watchdog.stallAfterMs`.
import {invalid} from '../base/errors.js';
import type {Frame} from '../outcome/facts.js';
import {isObject} from '../wire/shape.js';
import type {CallRequest} from './request.js';

const WATCHDOG = 'watchdog.';

/** Values by their options' keys, in the shape of a request. */
export function nested(values: Frame): Frame {
  const entries = Object.entries(values);
  const watchdog = entries
    .filter(([key]) => key.startsWith(WATCHDOG))
    .map(([key, value]) => [key.slice(WATCHDOG.length), value]);
  const others = Object.fromEntries(entries.filter(([key]) => !key.startsWith(WATCHDOG)));
  return watchdog.length > 0 ? {...others, watchdog: Object.fromEntries(watchdog)} : others;
}

/** The reverse of `nested`. */
export function flattened({watchdog = {}, ...request}: Frame): Frame {
  if (!isObject(watchdog)) throw invalid('`watchdog` must be an object, such as {stallAfterMs: 0}.');
  return {
    ...request,
    ...Object.fromEntries(Object.entries(watchdog).map(([key, value]) => [WATCHDOG + key, value])),
  };
}

/** Each option from the last of these that has it. */
export function merged(...requests: Partial<CallRequest>[]): CallRequest {
  const given = requests.flatMap(each => Object.entries(flattened(each))).filter(([, value]) => value !== undefined);
  return nested(Object.fromEntries(given)) as CallRequest;
}
