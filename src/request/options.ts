import {type AskedSetup, type Feature, PERMISSIONS} from '../contract.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {USUAL_TEARDOWN_MS, USUAL_TIMEOUT_MS} from '../time/usual.js';
import type {WatchdogLimits} from '../watchdog/watchdog.js';
import {asObject, isObject} from '../wire/shape.js';
import type {CallRequest} from './request.js';
import {rule} from './rules.js';
import {
  callback,
  count,
  dollars,
  duration,
  durationOrZero,
  identifier,
  listOf,
  oneOf,
  orFalse,
  text,
  toggle,
  type ValueType,
  word,
} from './value-types.js';

/** The headings of `run --help`, in their order. */
export const GROUPS = {
  task: 'The task',
  rights: 'What it may do',
  files: 'Its files',
  agent: 'The agent',
  limits: 'Limits',
  silence: 'A silent agent',
  failure: 'If it fails',
  call: 'The call',
  output: 'Output',
};

export type Option<Value = unknown> = {
  kind: ValueType<Value>;
  /** `setup` is for the provider, and is part of the fingerprint. `callbacks` are no data. The rest stands in the `Spec`. */
  goesTo?: 'setup' | 'callbacks';
  flag?: string;
  help?: string;
  group?: keyof typeof GROUPS;
  default?: Value;
  /** Where else a default may come from: `agent` is its entry in the config file. Children inherit variables, so only time limits have one. */
  from?: readonly ('variable' | 'config' | 'agent')[];
  needs?: Feature;
  /** It belongs to one call, so `continue` does not take it over. */
  isPerCall?: boolean;
};

/** A request's options by their keys, in which a dot leads into a group. */
type Flat = Omit<CallRequest, 'provider' | 'prompt' | 'watchdog'> & {
  [Key in keyof WatchdogLimits as `watchdog.${Key}`]?: WatchdogLimits[Key];
};

/** An option of `CallRequest` or of `Setup` that is not declared, or is declared with another type, does not compile. */
type Declarations = {[Key in keyof Flat]-?: Option<NonNullable<Flat[Key]>>} & Record<
  keyof AskedSetup,
  {goesTo: 'setup'}
>;

export const level = oneOf(PERMISSIONS, 'LEVEL');
/** Those of any agent. A provider may take fewer. */
export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra'];

const servers: ValueType<never> = {expects: 'an object of servers by name', accepts: isObject};
const schema: ValueType<never> = {
  expects: 'a JSON Schema object or a Standard Schema',
  accepts: value => isObject(value) || (typeof value === 'function' && '~standard' in value),
};
const signal: ValueType<never> = {expects: 'an AbortSignal', accepts: value => value instanceof AbortSignal};

const MINUTE = 60_000;

type TimeLimit = Option<number> & {default: number};

function timeLimit(flag: string, kind: ValueType<number>, ms: number, help: string): TimeLimit {
  return {flag, kind, group: 'limits', default: ms, from: ['variable', 'config'], help};
}

function silenceLimit(flag: string, minutes: number, help: string): TimeLimit {
  return {...timeLimit(flag, durationOrZero, minutes * MINUTE, `${help}; 0 is never`), group: 'silence'};
}

/** One that only some agents have. */
function feature<Value>(
  needs: Feature,
  group: Option['group'],
  flag: string,
  kind: ValueType<Value>,
  help: string,
): Option<Value> & {goesTo: 'setup'} {
  return {goesTo: 'setup', needs, group, flag, kind, help};
}

const PER_AGENT = {from: ['agent']} as const;
const PER_CALL = {isPerCall: true} as const;

/** Every option of a request. The library's check, the flags, the variables, the config keys and the help follow from this. */
const DECLARED = {
  cwd: {
    goesTo: 'setup',
    group: 'task',
    flag: 'cwd',
    kind: text('DIR'),
    help: 'the folder to work in (default: the current one)',
  },
  instructions: feature('instructions', 'task', 'instructions', text('TEXT'), "added to the agent's own instructions"),
  images: {
    ...feature('images', 'task', 'image', listOf(text('FILE')), 'a picture to send with the prompt'),
    ...PER_CALL,
  },
  resume: {
    ...feature('resume', 'task', 'resume', word('SESSION'), 'continue the conversation with this sessionId'),
    ...PER_CALL,
  },
  permissions: {
    goesTo: 'setup',
    group: 'rights',
    flag: 'permissions',
    kind: level,
    default: 'read-only',
    from: ['config'],
    help: PERMISSIONS.join(', '),
  },
  network: feature('network', 'rights', 'network', toggle, 'commands in the sandbox may use the network'),
  addDirs: feature('addDirs', 'rights', 'add-dir', listOf(text('DIR')), 'a further folder, with the same rights'),
  allow: feature('allow', 'rights', 'allow', listOf(rule), 'approve a command, such as "npm test", or a tool'),
  trust: feature('trust', 'rights', 'trust', toggle, "load the folder's own settings, skills, hooks and servers"),
  approvals: {
    group: 'rights',
    flag: 'approvals',
    kind: oneOf(['deny', 'ask'], 'MODE'),
    help: 'for a tool beyond all that: deny (the default), or ask you',
  },
  approvalMs: {
    group: 'rights',
    flag: 'approval-timeout',
    kind: duration,
    default: 5 * MINUTE,
    help: 'how long it waits for your answer',
  },
  worktree: {group: 'files', flag: 'worktree', kind: toggle, help: 'work in a copy, which starts as the folder is now'},
  base: {group: 'files', flag: 'base', kind: word('REF'), help: 'start that copy at this commit instead', ...PER_CALL},
  check: {
    group: 'files',
    flag: 'check',
    kind: orFalse(text('COMMAND')),
    help: 'a shell command that must pass after the turn',
  },
  checkPermissions: {
    group: 'files',
    flag: 'check-permissions',
    kind: oneOf(['workspace-write', 'full'], 'LEVEL'),
    from: ['config'],
    help: 'full takes the check out of the sandbox',
  },
  changes: {
    group: 'files',
    flag: 'no-changes',
    kind: toggle,
    help: 'take no snapshots, so there is no diff and no undo',
  },
  model: {...feature('model', 'agent', 'model', word('NAME'), "the model (default: the agent's own)"), ...PER_AGENT},
  effort: {
    ...feature('effort', 'agent', 'effort', oneOf(EFFORTS, 'LEVEL'), 'how hard it thinks, such as low, medium or high'),
    ...PER_AGENT,
  },
  mcpServers: {goesTo: 'setup', kind: servers, needs: 'mcpServers', ...PER_CALL},
  timeoutMs: timeLimit('timeout', duration, USUAL_TIMEOUT_MS, 'the deadline of the whole call'),
  startupMs: timeLimit('startup-timeout', duration, MINUTE, 'from the spawn until the agent accepts the turn'),
  teardownMs: timeLimit('teardown', duration, USUAL_TEARDOWN_MS, "for ending the agent's processes"),
  maxTokens: {group: 'limits', flag: 'max-tokens', kind: count(1), help: 'of input and output together', ...PER_AGENT},
  maxCostUsd: {
    group: 'limits',
    flag: 'max-cost',
    kind: dollars,
    needs: 'cost',
    help: 'where the agent gives a cost',
    ...PER_AGENT,
  },
  id: {
    group: 'call',
    flag: 'id',
    kind: identifier('ID'),
    help: 'repeating a request with its id gives the same outcome',
    ...PER_CALL,
  },
  label: {group: 'call', flag: 'label', kind: text('TEXT'), help: 'shown by list'},
  'watchdog.stallAfterMs': silenceLimit('stall-after', 10, 'of silence, then the agent is asked to go on'),
  'watchdog.stallGraceMs': silenceLimit('stall-grace', 10, 'more of it, then the call ends'),
  'watchdog.childNoticeMs': silenceLimit('child-notice', 60, 'of one live shell command, then a notice'),
  'watchdog.childCeilingMs': silenceLimit('child-ceiling', 90, 'of it, then the call ends'),
  name: {group: 'call', flag: 'name', kind: identifier('NAME'), help: 'only one live call may have it', ...PER_CALL},
  prepare: {
    group: 'task',
    flag: 'prepare',
    kind: text('COMMAND'),
    help: 'a shell command that makes the folder ready, once',
  },
  reprepare: {
    group: 'task',
    flag: 'reprepare',
    kind: identifier('ID'),
    help: 'run it again after this call was interrupted in it',
    ...PER_CALL,
  },
  retries: {
    group: 'failure',
    flag: 'retries',
    kind: count(0),
    default: 0,
    from: ['config'],
    help: 'after a rate limit, an overload, a crash or a failed check',
  },
  fallback: {
    group: 'failure',
    flag: 'fallback',
    kind: listOf(text('PROVIDER')),
    help: 'takes over when an agent cannot serve',
  },
  schema: {goesTo: 'setup', kind: schema, needs: 'schema', ...PER_CALL},
  onApproval: {goesTo: 'callbacks', kind: callback, needs: 'approvals'},
  signal: {goesTo: 'callbacks', kind: signal},
} as const satisfies Declarations;

export const OPTIONS: readonly (Option & {key: string})[] = Object.entries(DECLARED).map(([key, option]) => ({
  key,
  ...option,
}));

/** The options that are declared with this trait. */
export type KeysWith<Trait> = {[Key in keyof Flat]-?: (typeof DECLARED)[Key] extends Trait ? Key : never}[keyof Flat];

/** Values by their options' keys, in the shape of a request. */
export function nested(values: Frame): Frame {
  const request: Frame = {};
  for (const [key, value] of Object.entries(values)) {
    const [name = '', inner] = key.split('.');
    request[name] = inner === undefined ? value : {...asObject(request[name]), [inner]: value};
  }
  return request;
}

/** The reverse of `nested`. */
export function flattened({watchdog = {}, ...request}: Frame): Frame {
  if (!isObject(watchdog)) throw invalid('`watchdog` must be an object, such as {stallAfterMs: 0}.');
  return {
    ...request,
    ...Object.fromEntries(Object.entries(watchdog).map(([key, value]) => [`watchdog.${key}`, value])),
  };
}
