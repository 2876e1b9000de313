import type {Provider} from '../contract.js';
import {callback, check, count, refuseUnknownKeys, text} from '../request/value-types.js';
import {invalid} from '../settlement/errors.js';
import type {BridgeOptions} from './api.js';

export function checkOptions(options: BridgeOptions): void {
  const {internal: _internal, ...published} = options;
  refuseUnknownKeys('createBridge', published, ['providers', 'maxConcurrent', 'stateDir', 'authorize', 'tracer']);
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
