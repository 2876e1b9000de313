import {invalid} from '../base/errors.js';
import type {Provider} from '../contract.js';
import {flattened} from '../request/option-keys.js';
import {OPTIONS} from '../request/options.js';
import {callback, check, checkFields, count, listOf, refuseUnknownKeys, text} from '../request/value-types.js';
import {isObject} from '../wire/shape.js';
import type {BridgeOptions} from './api.js';

const DEFAULTS = OPTIONS.filter(({from}) => from?.includes('config'));
const KEYS = ['providers', 'defaults', 'trusted', 'maxConcurrent', 'stateDir', 'authorize', 'tracer', 'onFact'];

export function checkBridgeOptions(options: BridgeOptions): void {
  refuseUnknownKeys('createBridge', options, KEYS);
  check('defaults', {expects: 'an object of options', accepts: isObject}, options.defaults);
  checkFields(
    '`defaults`',
    flattened(options.defaults ?? {}),
    Object.fromEntries(DEFAULTS.map(({key, kind}) => [key, kind])),
  );
  check('trusted', listOf(text('DIR')), options.trusted);
  check('onFact', callback, options.onFact);
  const {providers = [], maxConcurrent, authorize, stateDir} = options;
  check('maxConcurrent', count(1), maxConcurrent);
  check('authorize', callback, authorize);
  if (options.tracer !== undefined && !callback.accepts(options.tracer?.startSpan))
    throw invalid('`tracer` must be what trace.getTracer(name) of @opentelemetry/api gives.');
  if (stateDir !== false) check('stateDir', text('DIR'), stateDir);
  if (!Array.isArray(providers) || !providers.every(isProvider)) {
    throw invalid(
      '`providers` must be a list of providers, such as [codex()]. Each has `name`, `supports`, `command` and `connect`.',
    );
  }
  const names = new Set<string>();
  for (const {name, standby} of providers) {
    if (names.has(name))
      throw invalid(`Two providers are named "${name}". Give one another name: {...provider, name}.`);
    names.add(name);
    check('standby', count(0), standby);
    if (standby && authorize)
      throw invalid('A standby is launched before `authorize` could be asked. Leave one of them out.');
  }
}

function isProvider(provider: Partial<Provider> | null): boolean {
  const {name, supports, command, connect} = provider ?? {};
  return typeof name === 'string' && Array.isArray(supports) && [command, connect].every(callback.accepts);
}
