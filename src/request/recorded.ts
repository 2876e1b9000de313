import {flattened, nested} from './option-keys.js';
import {OPTIONS} from './options.js';
import type {RecordedRequest} from './request.js';
import type {StoredSpec} from './spec.js';

/** The options that a call was accepted with, by their keys. */
export function optionsOf(spec: StoredSpec): Record<string, unknown> {
  const fallback = spec.fallback?.map(({provider}) => provider);
  const review = spec.review?.map(({provider, model, effort, instructions}) => ({
    provider,
    model,
    effort,
    instructions,
  }));
  const stored = flattened({...spec, ...spec.setup, fallback, review: review && JSON.parse(JSON.stringify(review))});
  // The servers' keys and the tools' functions are never stored, so what is left of those could not be used again.
  const keys = OPTIONS.map(({key}) => key).filter(
    key => !['mcpServers', 'tools'].includes(key) && stored[key] !== undefined,
  );
  return Object.fromEntries(keys.map(key => [key, stored[key]]));
}

export function requestOf(spec: StoredSpec): RecordedRequest {
  return {...nested(optionsOf(spec)), provider: spec.provider, prompt: spec.prompt} as RecordedRequest;
}

/** The key in a call's `metadata` of the ACP client's name for its session. */
export const ACP_SESSION = 'bridge_acpSession';
