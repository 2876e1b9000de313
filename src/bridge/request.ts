import {randomUUID} from 'node:crypto';
import {resolve} from 'node:path';
import type {ApprovalCallback, Plan} from '../call/plan.js';
import {compileSchema, type JsonSchema, type StandardSchema} from '../call/schema.js';
import type {Feature, Permissions, Provider} from '../call/seam.js';
import {MAX_DEPTH, nestingDepth} from '../process/marks.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {WatchdogLimits} from '../watchdog/watchdog.js';
import {isObject} from '../wire/shape.js';
import {futureFolder, realFolder} from './folder.js';
import {check, refuseUnknownKeys} from './kinds.js';
import {flattened, nested, OPTIONS} from './options.js';

export type CallRequest<Structured = unknown> = {
  /** A provider's name, such as `codex`. */
  provider: string;
  prompt: string;
  /** The same id with the same request never runs twice: it gives the stored outcome, or joins the running call. */
  id?: string;
  /** Shown by `list`. */
  label?: string;
  /** Only one live call may have it. */
  name?: string;
  /** A shell command that makes `cwd` ready. It runs once, before the agent; a missing `cwd` is created for it. */
  prepare?: string;
  /** The id of the call that was interrupted while it prepared: allows `prepare` to run again. */
  reprepare?: string;
  /** Further attempts after a rate limit, an overload or a crash. Default: 0. */
  retries?: number;
  /** Default: the current folder. */
  cwd?: string;
  /** Default: `read-only`. */
  permissions?: Permissions;
  model?: string;
  /** Added to the agent's own instructions. */
  instructions?: string;
  /** The `sessionId` of an earlier outcome. */
  resume?: string;
  /** The answer must be JSON that meets it, and is then given as `structured`. */
  schema?: JsonSchema | StandardSchema<Structured>;
  /** The deadline of the whole call, queueing included. Default: two hours. */
  timeoutMs?: number;
  /** From the spawn until the agent accepts the turn. Default: one minute. */
  startupMs?: number;
  /** For ending the agent's processes. Default: five seconds. */
  teardownMs?: number;
  /** Ends a silent call early. Defaults: 10, 10, 60 and 90 minutes; 0 turns a clock off. */
  watchdog?: Partial<WatchdogLimits>;
  /** Decides on a tool that the permission level does not cover. Without it, such a tool is denied. */
  onApproval?: ApprovalCallback;
  /** How long `onApproval` may take. Default: five minutes. */
  approvalMs?: number;
  /** An abort cancels the call; one with a `TimeoutError` times it out. */
  signal?: AbortSignal;
};

type Filled = CallRequest & {watchdog: WatchdogLimits} & Required<
    Pick<CallRequest, 'permissions' | 'timeoutMs' | 'startupMs' | 'teardownMs' | 'approvalMs' | 'retries'>
  >;

const UNSEEN_SCHEMA =
  'The schema cannot be turned into JSON Schema, so the agent saw only the prompt. Wrap a valibot schema in toStandardJsonSchema().';

const KEYS = ['provider', 'prompt', ...OPTIONS.map(option => option.key)];

/** Checks a request and fills in its defaults, or throws a `BridgeError`. */
export function planOf(request: CallRequest, providers: readonly Provider[]): Plan {
  if (!isObject(request)) throw invalid('A request is an object with `provider` and `prompt`.');
  const values = flattened(request);
  refuseUnknownKeys('A request', values, KEYS);
  const provider = findProvider(request.provider, providers);
  checkPrompt(request.prompt, provider);
  if (nestingDepth() >= MAX_DEPTH) {
    throw invalid(
      `This process already runs inside ${MAX_DEPTH} bridges, which is the limit. Do the task without delegating it.`,
    );
  }

  for (const {key, kind, needs, default: fallback} of OPTIONS) {
    check(key, kind, values[key]);
    if (needs && values[key] !== undefined) requireFeature(provider, needs);
    values[key] ??= fallback;
  }
  const {cwd = '.', permissions, model, resume, instructions, schema, ...rest} = nested(values) as Filled;
  if (rest.reprepare !== undefined && rest.prepare === undefined)
    throw invalid('`reprepare` needs `prepare`: the command to run again.');
  const {json, validate} = schema ? compileSchema(schema) : {};
  const setup = {
    cwd: rest.prepare === undefined ? realFolder(cwd) : futureFolder(resolve(cwd)),
    permissions,
    model,
    resume,
    instructions,
    schema: json,
  };
  const plan = {
    ...rest,
    id: rest.id ?? randomUUID(),
    needsRecord: [rest.id, rest.name, rest.prepare].some(value => value !== undefined),
    provider,
    setup,
    validate,
    warnings: [],
  };
  return validate && !json
    ? {...plan, prompt: `${plan.prompt}\n\nAnswer with JSON alone.`, warnings: [UNSEEN_SCHEMA]}
    : plan;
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
