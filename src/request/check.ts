import type {Feature, Provider} from '../contract.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {isObject} from '../wire/shape.js';
import {futureFolder, pathOf, realFolder} from './folder.js';
import {flattened, type KeysWith, nested, OPTIONS} from './options.js';
import type {CallRequest} from './request.js';
import type {Schemas, Validator} from './schema.js';
import {frozen, type Spec} from './spec.js';
import {check, refuseUnknownKeys} from './value-types.js';

/** A `Spec`, and beside it what is no data. */
export type Task = Pick<CallRequest, KeysWith<{goesTo: 'callbacks'}>> & {
  spec: Spec;
  provider: Provider;
  validator?: Validator;
};

const MAX_DEPTH = 4;

const UNSEEN_SCHEMA =
  'The schema cannot be turned into JSON Schema, so the agent saw only the prompt. Wrap a valibot schema in toStandardJsonSchema().';

const KEYS = ['provider', 'prompt', ...OPTIONS.map(option => option.key)];

/** The one check of a request, which also fills in its defaults. Throws a `BridgeError`. */
export function checkRequest(
  request: CallRequest,
  providers: readonly Provider[],
  host: {nestingDepth: number; freshId: string; schemas: Schemas},
): Task {
  if (!isObject(request)) throw invalid('A request is an object with `provider` and `prompt`.');
  const values = flattened(request);
  refuseUnknownKeys('A request', values, KEYS);
  const provider = findProvider(request.provider, providers);
  checkPrompt(request.prompt, provider);
  if (host.nestingDepth >= MAX_DEPTH) {
    throw invalid(
      `This process already runs inside ${MAX_DEPTH} bridges, which is the limit. Do the task without delegating it.`,
    );
  }

  const parts: Record<'own' | 'setup' | 'callbacks', Frame> = {own: {}, setup: {}, callbacks: {}};
  for (const {key, kind, needs, goesTo, default: fallback} of OPTIONS) {
    check(key, kind, values[key]);
    if (needs && values[key] !== undefined) requireFeature(provider, needs);
    if ((values[key] ?? fallback) !== undefined) parts[goesTo ?? 'own'][key] = values[key] ?? fallback;
  }
  const {id, name, prepare, reprepare, prompt, cwd = '.', schema} = request;
  if (reprepare !== undefined && prepare === undefined)
    throw invalid('`reprepare` needs `prepare`: the command to run again.');
  const {json, draft, validator} = schema ? host.schemas.compile(schema) : {};
  const isUnseen = validator && !json;
  const spec = {
    ...nested(parts.own),
    id: id ?? host.freshId,
    provider: provider.name,
    protocol: provider.protocol ?? provider.name,
    prompt: isUnseen ? `${prompt}\n\nAnswer with JSON alone.` : prompt,
    setup: {...parts.setup, cwd: prepare === undefined ? realFolder(cwd) : futureFolder(pathOf(cwd)), schema: json},
    schemaDraft: draft,
    needsRecord: (id ?? name ?? prepare) !== undefined,
    warnings: isUnseen ? [UNSEEN_SCHEMA] : [],
  };
  return {...parts.callbacks, spec: frozen(spec as Spec), provider, validator};
}

export function requireFeature(provider: Provider, feature: Feature): void {
  if (provider.supports.includes(feature)) return;
  throw new BridgeError(
    'UNSUPPORTED',
    `${provider.name} does not support ${feature}. Leave it out, or use another provider.`,
  );
}

function findProvider(name: unknown, providers: readonly Provider[]): Provider {
  const provider = providers.find(candidate => candidate.name === name);
  if (provider) return provider;
  const names = providers.map(candidate => candidate.name);
  if (typeof name !== 'string') throw invalid(`\`provider\` must be the name of a provider: ${names.join(', ')}.`);
  throw unknownProvider(name, names);
}

export function unknownProvider(name: string, names: string[]): BridgeError {
  return new BridgeError('UNKNOWN_PROVIDER', `There is no provider "${name}". Use one of: ${names.join(', ')}.`);
}

function checkPrompt(prompt: unknown, {name, maxPromptLength = Number.POSITIVE_INFINITY}: Provider): void {
  if (typeof prompt !== 'string' || prompt.trim() === '')
    throw invalid('The prompt is empty. Say what the agent is to do.');
  if (prompt.length <= maxPromptLength) return;
  let characters = 0;
  for (const _ of prompt) characters++;
  if (characters > maxPromptLength) {
    throw invalid(
      `The prompt has ${characters} characters, and ${name} takes ${maxPromptLength}. Put the bulk in a file and name it.`,
    );
  }
}

export function checkSteer(text: unknown): string {
  if (typeof text !== 'string' || text.trim() === '') throw invalid('A steer needs some text.');
  return text;
}
