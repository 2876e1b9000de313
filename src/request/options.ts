import {USUAL_TEARDOWN_MS, USUAL_TIMEOUT_MS} from '../base/usual.js';
import {type AskedSetup, type Feature, PERMISSIONS} from '../contract.js';
import {SEVERITIES} from '../outcome/outcome.js';
import type {WatchdogLimits} from '../outcome/watchdog/watchdog.js';
import {isObject} from '../wire/shape.js';
import type {CallRequest} from './request.js';
import {reviewers} from './reviewers.js';
import {rule} from './rules.js';
import {
  abortSignal,
  callback,
  count,
  dollars,
  duration,
  durationOrZero,
  effort,
  identifier,
  listOf,
  metadata,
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
  passing: 'Checks, reviews and landing',
  batch: 'Many tasks',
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
};

/** Every option is classed, or the build fails. */
type Classed = {
  /** Whether a client, such as a model or a workflow, may set it. `policy.ts` holds a `limited` one to the operator's limits. */
  client: 'free' | 'limited' | 'never';
  /** Whether `continue` takes it over from the earlier call. */
  isInherited: boolean;
};

/** A request's options by their keys, in which a dot leads into a group. */
type Flat = Omit<CallRequest, 'provider' | 'prompt' | 'watchdog'> & {
  [Key in keyof WatchdogLimits as `watchdog.${Key}`]?: WatchdogLimits[Key];
};

/** An option of `CallRequest` or of `Setup` that is not declared, or is declared with another type, does not compile. */
type Declarations = {[Key in keyof Flat]-?: Option<NonNullable<Flat[Key]>> & Classed} & Record<
  keyof AskedSetup,
  {goesTo: 'setup'}
>;

export const level = oneOf(PERMISSIONS, 'LEVEL');

const byName = (what: string): ValueType<never> => ({expects: `an object of ${what} by name`, accepts: isObject});
const schema: ValueType<never> = {
  expects: 'a JSON Schema object or a Standard Schema',
  accepts: value => isObject(value) || (typeof value === 'function' && '~standard' in value),
};

const MINUTE = 60_000;

type TimeLimit = Option<number> & {default: number; from: readonly ['variable', 'config']};

function timeLimit(flag: string, kind: ValueType<number>, ms: number, help: string): TimeLimit {
  return {flag, kind, group: 'limits', default: ms, from: ['variable', 'config'], help};
}

function silenceLimit(flag: string, minutes: number, help: string): TimeLimit & {client: 'free'; isInherited: true} {
  const limit = timeLimit(flag, durationOrZero, minutes * MINUTE, `${help}; 0 is never`);
  return {...limit, group: 'silence', client: 'free', isInherited: true};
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

/** Every option of a request. The library's check, the flags, the variables, the config keys, the help and the policy for clients follow from this. */
const DECLARED = {
  cwd: {
    goesTo: 'setup',
    group: 'task',
    flag: 'cwd',
    kind: text('DIR'),
    help: 'the folder to work in (default: the current one)',
    client: 'limited',
    isInherited: true,
  },
  instructions: {
    ...feature('instructions', 'task', 'instructions', text('TEXT'), "added to the agent's own instructions"),
    client: 'free',
    isInherited: true,
  },
  systemPrompt: {
    ...feature('systemPrompt', 'task', 'system-prompt', text('TEXT'), "in place of the agent's own instructions"),
    client: 'free',
    isInherited: true,
  },
  images: {
    ...feature('images', 'task', 'image', listOf(text('FILE')), 'a picture to send with the prompt'),
    client: 'limited',
    isInherited: false,
  },
  resume: {
    ...feature('resume', 'task', 'resume', word('SESSION'), 'continue the conversation with this sessionId'),
    client: 'free',
    isInherited: false,
  },
  fork: {
    ...feature('fork', 'task', 'fork', toggle, 'begin a new conversation that starts as that one stands'),
    client: 'free',
    isInherited: false,
  },
  permissions: {
    goesTo: 'setup',
    group: 'rights',
    flag: 'permissions',
    kind: level,
    default: 'read-only',
    from: ['config'],
    help: PERMISSIONS.join(', '),
    client: 'limited',
    isInherited: true,
  },
  network: {
    ...feature('network', 'rights', 'network', toggle, 'commands in the sandbox may use the network'),
    client: 'limited',
    isInherited: true,
  },
  addDirs: {
    ...feature('addDirs', 'rights', 'add-dir', listOf(text('DIR')), 'a further folder, with the same rights'),
    client: 'limited',
    isInherited: true,
  },
  allow: {
    ...feature('allow', 'rights', 'allow', listOf(rule), 'approve a command, such as "npm test", or a tool'),
    client: 'limited',
    isInherited: true,
  },
  trust: {
    ...feature('trust', 'rights', 'trust', toggle, "load the folder's own settings, skills, hooks and servers"),
    client: 'limited',
    isInherited: true,
  },
  approvals: {
    group: 'rights',
    flag: 'approvals',
    kind: oneOf(['deny', 'ask'], 'MODE'),
    help: 'for a tool beyond all that: deny (the default), or ask you',
    client: 'never',
    isInherited: true,
  },
  approvalMs: {
    group: 'rights',
    flag: 'approval-timeout',
    kind: duration,
    default: 5 * MINUTE,
    help: 'how long it waits for your answer',
    client: 'never',
    isInherited: true,
  },
  worktree: {
    group: 'files',
    flag: 'worktree',
    kind: toggle,
    help: 'work in a copy, which starts as the folder is now',
    client: 'free',
    isInherited: true,
  },
  base: {
    group: 'files',
    flag: 'base',
    kind: word('REF'),
    help: 'start that copy at this commit instead',
    client: 'free',
    isInherited: false,
  },
  check: {
    group: 'passing',
    flag: 'check',
    kind: orFalse(text('COMMAND')),
    help: 'a shell command that must pass after the turn',
    client: 'limited',
    isInherited: true,
  },
  checkPermissions: {
    group: 'passing',
    flag: 'check-permissions',
    kind: oneOf(['workspace-write', 'full'], 'LEVEL'),
    from: ['config'],
    help: 'full takes the check out of the sandbox',
    client: 'limited',
    isInherited: true,
  },
  review: {
    group: 'passing',
    flag: 'review',
    kind: reviewers,
    help: 'reviews the patch after the check',
    client: 'free',
    isInherited: true,
  },
  failOn: {
    group: 'passing',
    flag: 'fail-on',
    kind: oneOf(SEVERITIES, 'SEVERITY'),
    help: 'the mildest finding that blocks: high (the default), medium or low',
    client: 'free',
    isInherited: true,
  },
  reviewPermissions: {
    group: 'passing',
    flag: 'review-permissions',
    kind: oneOf(['read-only', 'full'], 'LEVEL'),
    from: ['config'],
    help: 'full takes reviewers out of the sandbox, into a copy',
    client: 'limited',
    isInherited: true,
  },
  rounds: {
    group: 'passing',
    flag: 'rounds',
    kind: count(1),
    help: 'the most turns in which to pass (default: 3 with --review or --land)',
    client: 'free',
    isInherited: true,
  },
  land: {
    group: 'passing',
    flag: 'land',
    kind: toggle,
    help: 'put what has passed on the branch, as one commit',
    client: 'limited',
    isInherited: false,
  },
  onto: {
    group: 'passing',
    flag: 'onto',
    kind: word('BRANCH'),
    help: 'the branch to land on (default: the one that is checked out)',
    client: 'never',
    isInherited: false,
  },
  changes: {
    group: 'files',
    flag: 'no-changes',
    kind: toggle,
    help: 'take no snapshots, so there is no diff and no undo',
    client: 'free',
    isInherited: true,
  },
  model: {
    ...feature('model', 'agent', 'model', word('NAME'), "the model (default: the agent's own)"),
    ...PER_AGENT,
    client: 'free',
    isInherited: true,
  },
  effort: {
    ...feature('effort', 'agent', 'effort', effort, 'how hard it thinks, such as low, medium or high'),
    ...PER_AGENT,
    client: 'free',
    isInherited: true,
  },
  mcpServers: {goesTo: 'setup', kind: byName('servers'), needs: 'mcpServers', client: 'never', isInherited: false},
  tools: {goesTo: 'setup', kind: byName('tools'), needs: 'tools', client: 'never', isInherited: false},
  timeoutMs: {
    ...timeLimit('timeout', duration, USUAL_TIMEOUT_MS, 'the deadline of the whole call'),
    client: 'limited',
    isInherited: true,
  },
  maxWaitMs: {
    group: 'limits',
    flag: 'max-wait',
    kind: duration,
    from: ['config'],
    help: "for a place or a usage limit's reset, apart from the deadline",
    client: 'free',
    isInherited: true,
  },
  startupMs: {
    ...timeLimit('startup-timeout', duration, MINUTE, 'from the spawn until the agent accepts the turn'),
    client: 'free',
    isInherited: true,
  },
  teardownMs: {
    ...timeLimit('teardown', duration, USUAL_TEARDOWN_MS, "for ending the agent's processes"),
    client: 'limited',
    isInherited: true,
  },
  maxTokens: {
    group: 'limits',
    flag: 'max-tokens',
    kind: count(1),
    help: 'of input and output together',
    ...PER_AGENT,
    client: 'free',
    isInherited: true,
  },
  maxCostUsd: {
    group: 'limits',
    flag: 'max-cost',
    kind: dollars,
    needs: 'cost',
    help: 'where the agent gives a cost',
    ...PER_AGENT,
    client: 'free',
    isInherited: true,
  },
  id: {
    group: 'call',
    flag: 'id',
    kind: identifier('ID'),
    help: 'repeating a request with its id gives the same outcome',
    client: 'never',
    isInherited: false,
  },
  label: {group: 'call', flag: 'label', kind: text('TEXT'), help: 'shown by list', client: 'free', isInherited: true},
  'watchdog.stallAfterMs': silenceLimit('stall-after', 10, 'of silence, then the agent is asked to go on'),
  'watchdog.stallGraceMs': silenceLimit('stall-grace', 10, 'more of it, then the call ends'),
  'watchdog.childNoticeMs': silenceLimit('child-notice', 60, 'of one live shell command, then a notice'),
  'watchdog.childCeilingMs': silenceLimit('child-ceiling', 90, 'of it, then the call ends'),
  name: {
    group: 'call',
    flag: 'name',
    kind: identifier('NAME'),
    help: 'only one live call may have it',
    client: 'never',
    isInherited: false,
  },
  prepare: {
    group: 'task',
    flag: 'prepare',
    kind: text('COMMAND'),
    help: 'a shell command that makes the folder ready, once',
    client: 'limited',
    isInherited: true,
  },
  reprepare: {
    group: 'task',
    flag: 'reprepare',
    kind: identifier('ID'),
    help: 'run it again after this call was interrupted in it',
    client: 'never',
    isInherited: false,
  },
  retries: {
    group: 'failure',
    flag: 'retries',
    kind: count(0),
    default: 0,
    from: ['config'],
    help: 'after a rate limit, an overload, a crash or a failed check',
    client: 'free',
    isInherited: true,
  },
  fallback: {
    group: 'failure',
    flag: 'fallback',
    kind: listOf(text('PROVIDER')),
    help: 'takes over when an agent cannot serve',
    client: 'free',
    isInherited: true,
  },
  schema: {goesTo: 'setup', kind: schema, needs: 'schema', client: 'free', isInherited: false},
  metadata: {kind: metadata, client: 'never', isInherited: false},
  onApproval: {goesTo: 'callbacks', kind: callback, needs: 'approvals', client: 'never', isInherited: false},
  signal: {goesTo: 'callbacks', kind: abortSignal, client: 'never', isInherited: false},
} as const satisfies Declarations;

export const OPTIONS: readonly (Option & Classed & {key: string})[] = Object.entries(DECLARED).map(([key, option]) => ({
  key,
  ...option,
}));

export const REQUEST_KEYS = ['provider', 'prompt', ...OPTIONS.map(({key}) => key)];

/** The options that are declared with this trait. */
export type KeysWith<Trait> = {[Key in keyof Flat]-?: (typeof DECLARED)[Key] extends Trait ? Key : never}[keyof Flat];
