import {flattened, nested, OPTIONS} from './options.js';
import type {CallRequest, RecordedRequest} from './request.js';
import type {StoredSpec} from './spec.js';

/** The options that a call was accepted with, by their keys. */
export function optionsOf(spec: StoredSpec): Record<string, unknown> {
  const stored = flattened({...spec, ...spec.setup, fallback: spec.fallback?.map(({provider}) => provider)});
  // The servers' keys are never stored, so what is left of the servers could not be used again.
  const keys = OPTIONS.map(({key}) => key).filter(key => key !== 'mcpServers' && stored[key] !== undefined);
  return Object.fromEntries(keys.map(key => [key, stored[key]]));
}

export function requestOf(spec: StoredSpec): RecordedRequest {
  return {...nested(optionsOf(spec)), provider: spec.provider, prompt: spec.prompt} as RecordedRequest;
}

/** Each option from the last of these that has it. */
export function merged(...requests: Partial<CallRequest>[]): CallRequest {
  const given = requests.flatMap(each => Object.entries(flattened(each))).filter(([, value]) => value !== undefined);
  return nested(Object.fromEntries(given)) as CallRequest;
}
