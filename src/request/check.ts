import {BridgeError, invalid} from '../base/errors.js';
import type {Feature, Provider} from '../contract.js';
import type {Frame} from '../outcome/facts.js';
import {allowanceOf} from '../outcome/spending.js';
import {isObject} from '../wire/shape.js';
import {checkAddedFolders} from './added-folders.js';
import {refuseContradictions} from './contradictions.js';
import {futureFolder, pathOf, realFolder} from './folder.js';
import {flattened, merged, nested} from './option-keys.js';
import {type KeysWith, OPTIONS, REQUEST_KEYS} from './options.js';
import {checkPictures} from './pictures.js';
import type {CallRequest} from './request.js';
import {reviewersIn} from './reviewers.js';
import type {Schemas, Validator} from './schema.js';
import {refuseMistakenSchema} from './schema-mistakes.js';
import {checkServers, type Secrets} from './servers.js';
import {frozen, keyOf, type ReviewerSpec, type Spec, type Successor} from './spec.js';
import {didYouMean} from './suggestion.js';
import {checkTools, type Functions} from './tools.js';
import {check, refuseUnknownKeys} from './value-types.js';

/** A `Spec`, and beside it what is no data. */
export type Task = Pick<CallRequest, KeysWith<{goesTo: 'callbacks'}>> & {
  spec: Spec;
  /** The request's own, and then those of its `fallback`. */
  providers: readonly [Provider, ...Provider[]];
  /** Those of the spec's `review`, in its order. */
  reviewers: readonly Provider[];
  validator?: Validator;
  secrets?: Secrets;
  functions?: Functions;
};

/** What a `Spec` has that no request can ask for. */
export type Origin = Pick<Spec, 'continuation' | 'reviewOf' | 'subject'>;

const MAX_DEPTH = 4;

const UNSEEN_SCHEMA =
  'The schema cannot be turned into JSON Schema, so the agent saw only the prompt. Wrap a valibot schema in toStandardJsonSchema().';

const LACKS: Partial<Record<Feature, string>> = {
  cost: 'gives no cost, so it cannot be held to --max-cost (`maxCostUsd`). Use --max-tokens instead.',
  ask: 'cannot put its questions to you below full. Leave out --approvals ask (`approvals`), or use another provider.',
};

/** The one check of a request, which also fills in its defaults. Throws a `BridgeError`. */
export function checkRequest(
  request: CallRequest,
  providers: readonly Provider[],
  host: {nestingDepth: number; freshId: string; schemas: Schemas},
  {continuation, reviewOf, subject}: Origin = {},
): Task {
  if (!isObject(request)) throw invalid('A request is an object with `provider` and `prompt`.');
  const values = flattened(request.land ? {...request, worktree: true} : request);
  refuseUnknownKeys('A request', values, REQUEST_KEYS);
  const provider = findProvider(request.provider, providers);
  if (host.nestingDepth >= MAX_DEPTH) {
    throw invalid(
      `This process already runs inside ${MAX_DEPTH} bridges, which is the limit. Do the task without delegating it.`,
    );
  }

  const parts: Record<'own' | 'setup' | 'callbacks', Frame> = {own: {}, setup: {}, callbacks: {}};
  const given: Frame = {};
  for (const {key, kind, goesTo, default: usual} of OPTIONS) {
    check(key, kind, values[key]);
    const isNothing = key !== 'schema' && key !== 'changes' && asksNothing(values[key]);
    given[key] = isNothing ? undefined : values[key];
    const value = given[key] ?? (goesTo && Reflect.get(provider.defaults ?? {}, key)) ?? usual;
    if (value !== undefined) parts[goesTo ?? 'own'][key] = value;
  }
  const asked = {...parts.own, ...parts.setup, ...parts.callbacks, prompt: request.prompt};
  const ownBudget = allowanceOf(provider.defaults ?? {});
  requireAll(provider, {...ownBudget, ...asked});
  if (continuation && !continuation.takesUp) requireFeature(provider, 'resume');
  const successors = (request.fallback ?? []).map(each => findProvider(each, providers));
  const fallback = successors.map((each, index) =>
    successorOf(each, [provider, ...successors.slice(0, index)], {...asked, effort: given.effort}),
  );
  const review = reviewersOf(request, providers);
  const {id, name, prepare, prompt, cwd = '.', schema} = request;
  refuseContradictions({...request, permissions: parts.setup.permissions as CallRequest['permissions']});
  if (given.fork && !given.resume && !continuation)
    throw invalid('--fork (`fork`) needs a conversation to start from. Use it with "continue", or with --resume.');
  if (schema && !schema['~standard']) refuseMistakenSchema(schema);
  const {json, draft, validator} = schema ? host.schemas.compile(schema) : {};
  const isUnseen = validator && !json;
  const folder = prepare === undefined || given.worktree ? realFolder(cwd) : futureFolder(pathOf(cwd));
  const {inputs, warnings, ...unstored} = checkInputs(parts.setup, folder, host.schemas);
  const agents = {
    providers: [provider, ...successors] as const,
    reviewers: review.map(each => findProvider(each.provider, providers)),
  };
  const jobs = [...agents.providers, ...agents.reviewers].flatMap(each => (each.jobs ? [[each.name, each.jobs]] : []));
  const spec = {
    ...nested(parts.own),
    ...(fallback.length > 0 && {fallback}),
    ...(review.length > 0 && {review}),
    ...(reviewOf && {reviewOf}),
    ...(subject && {subject}),
    ...(jobs.length > 0 && {jobs: Object.fromEntries(jobs)}),
    ...(!asksNothing(ownBudget) && {ownBudget}),
    id: id ?? host.freshId,
    provider: provider.name,
    protocol: provider.protocol ?? provider.name,
    prompt: isUnseen ? `${prompt}\n\nAnswer with JSON alone.` : prompt,
    setup: {...inputs, cwd: folder, schema: json},
    ...(continuation && {continuation}),
    ...(given.metadata !== undefined && {metadata: {...request.metadata}}),
    ...(request.onApproval && {hasCallback: true}),
    schemaDraft: draft,
    needsRecord:
      request.approvals === 'ask' ||
      (continuation ?? id ?? name ?? prepare ?? given.worktree ?? given.review) !== undefined,
    warnings: isUnseen ? [UNSEEN_SCHEMA, ...warnings] : warnings,
  };
  return {...parts.callbacks, spec: frozen(spec as Spec), ...agents, validator, ...unstored};
}

/** Such a value counts as left out, also in the fingerprint. */
function asksNothing(value: unknown): boolean {
  const isPlain = Array.isArray(value) || (isObject(value) && !(value instanceof AbortSignal));
  return value === false || (isPlain && Object.keys(value).length === 0);
}

/** Gives each in the form that a provider gets, and shares no list with the caller. */
function checkInputs(
  setup: Frame,
  cwd: string,
  schemas: Schemas,
): {inputs: Frame; warnings: string[]} & Pick<Task, 'secrets' | 'functions'> {
  const {addDirs, allow, images, mcpServers, tools: given, ...others} = setup as Partial<CallRequest>;
  const {tools, functions} = given ? checkTools(given, mcpServers, schemas) : {};
  const {servers = {}, secrets, warnings = []} = mcpServers ? checkServers(mcpServers) : {};
  const inputs = {
    ...others,
    ...(addDirs && {addDirs: checkAddedFolders(addDirs, cwd)}),
    ...(allow && {allow: [...new Set(allow)].sort()}),
    ...(images && {images: checkPictures(images)}),
    ...(!asksNothing(servers) && {mcpServers: servers}),
    ...(tools && {tools}),
  };
  return {inputs, secrets, functions, warnings};
}

/** Throws unless the provider can serve all that is asked. */
function requireAll(provider: Provider, asked: Frame): void {
  checkPrompt(asked.prompt, provider);
  for (const {key, needs} of OPTIONS) if (needs && asked[key] !== undefined) requireFeature(provider, needs);
  if (asked.approvals === 'ask') requireFeature(provider, asked.permissions === 'full' ? 'approvals' : 'ask');
  const {name, efforts} = provider;
  if (!efforts || asked.effort === undefined || efforts.includes(asked.effort as string)) return;
  throw new BridgeError('UNSUPPORTED', `${name} has no effort "${asked.effort}". Use one of: ${efforts.join(', ')}.`);
}

/** `model`, `resume` and `fork` belong to the first provider alone. */
function successorOf(provider: Provider, earlier: Provider[], asked: Frame): Successor {
  const {name, protocol = name, defaults} = provider;
  if (earlier.includes(provider))
    throw invalid(`${name} would take over from itself. For another attempt, use --retries (\`retries\`).`);
  const confined = earlier.find(each => !isUnconfined(each));
  if (isUnconfined(provider) && confined && asked.permissions !== 'full') {
    const message = `${name} cannot take over from ${confined.name} under ${asked.permissions}, since it runs with no sandbox. Choose another fallback, or pass --permissions full.`;
    throw new BridgeError('UNSUPPORTED', message);
  }
  const own = {...defaults, effort: (asked.effort as string | undefined) ?? defaults?.effort};
  requireAll(provider, {...own, ...asked, model: own.model, resume: undefined, fork: undefined, effort: own.effort});
  return {provider: name, protocol, ...own};
}

/** One that is named twice reviews once. A budget covers reviewers too, so each must be able to keep it. */
function reviewersOf({review, maxCostUsd}: CallRequest, providers: readonly Provider[]): ReviewerSpec[] {
  const specs = reviewersIn(review).map(asked => {
    const provider = findProvider(asked.provider, providers);
    const {name, protocol = name, defaults} = provider;
    const own = merged({...defaults}, asked);
    requireAll(provider, {...own, maxCostUsd: maxCostUsd ?? own.maxCostUsd, prompt: '-'});
    return {...own, protocol};
  });
  return [...new Map(specs.map(spec => [keyOf(spec), spec])).values()];
}

function isUnconfined({protocol, folders}: Provider): boolean {
  return protocol === 'acp' && folders === undefined;
}

export function requireFeature(provider: Provider, feature: Feature): void {
  if (provider.supports.includes(feature)) return;
  const lack = LACKS[feature] ?? `does not support ${feature}. Leave it out, or use another provider.`;
  throw new BridgeError('UNSUPPORTED', `${provider.name} ${lack}`);
}

function findProvider(name: unknown, providers: readonly Provider[]): Provider {
  const provider = providers.find(candidate => candidate.name === name);
  if (provider) return provider;
  const names = providers.map(candidate => candidate.name);
  if (typeof name !== 'string') throw invalid(`\`provider\` must be the name of a provider: ${names.join(', ')}.`);
  throw unknownProvider(name, names);
}

export function unknownProvider(name: string, names: string[]): BridgeError {
  return new BridgeError(
    'UNKNOWN_PROVIDER',
    `There is no provider "${name}". Use one of: ${names.join(', ')}.${didYouMean(name, names)}`,
  );
}

export function checkPrompt(prompt: unknown, {name, maxPromptLength = Number.POSITIVE_INFINITY}: Provider): void {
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
