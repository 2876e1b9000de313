import type {ApprovalRequest, Permissions} from '../contract.js';
import type {Severity} from '../outcome/outcome.js';
import type {WatchdogLimits} from '../outcome/watchdog/watchdog.js';
import type {JsonSchema, StandardSchema} from './schema.js';
import type {Tools} from './tools.js';

/** Only `true` allows. The signal aborts when the answer is no longer wanted. */
export type ApprovalCallback = (request: ApprovalRequest & {signal: AbortSignal}) => boolean | Promise<boolean>;

export type LaunchRequest = {
  id: string;
  label?: string;
  stage: 'prepare' | 'attempt' | 'review';
  /** From 1. A prepare has the number of the attempt that follows it. */
  attempt: number;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
};

/** Only `true` allows. To pause, leave the promise pending. */
export type Authorize = (request: LaunchRequest) => boolean | Promise<boolean>;

/** One entry of the usual `mcpServers` object. */
export type McpServerEntry =
  | {type?: 'stdio'; command: string; args?: readonly string[]; env?: Record<string, string>}
  | {type?: 'http' | 'sse'; url: string; headers?: Record<string, string>};

/** `instructions` are added to the reviewer's own. */
export type Reviewer = {provider: string; model?: string; effort?: string; instructions?: string};

export type CallRequest<Structured = unknown, Inputs = Record<string, unknown>> = {
  /** A provider's name, such as `codex`. */
  provider: string;
  prompt: string;
  /** The same id with the same request never runs twice: it gives the stored outcome, or joins the running call. */
  id?: string;
  /** Shown by `list`. */
  label?: string;
  /** Your own notes on the call. They are stored, `inspect` gives them, and `list` finds calls by them. Keys that start with `bridge_` are the command's and the servers'. */
  metadata?: Record<string, string>;
  /** Only one live call may have it. */
  name?: string;
  /** A shell command that makes `cwd` ready. It runs once, before the agent; a missing `cwd` is created for it. */
  prepare?: string;
  /** The id of the call that was interrupted while it prepared: allows `prepare` to run again. */
  reprepare?: string;
  /** With `false`, no snapshots are taken, and so there are no `changes`. */
  changes?: boolean;
  /** The agent works in a copy of the repository, which starts as the folder is now. */
  worktree?: boolean;
  /** The commit at which the worktree starts instead. */
  base?: string;
  /** A shell command that runs after a completed turn, and decides `ok`. `false` drops one that `continue` would keep. */
  check?: string | false;
  /** With `full`, the check runs with your rights. Default: the call's level, and at least `workspace-write`. */
  checkPermissions?: Exclude<Permissions, 'read-only'>;
  /** After the turn and its check, each of these reviews the whole patch against the task. `false` drops those that `continue` would keep. */
  review?: readonly (string | Reviewer)[] | string | Reviewer | false;
  /** The mildest finding that blocks. Default: `high`. */
  failOn?: Severity;
  /** With `full`, reviewers have no sandbox, and work in a copy that is thrown away. Default: `read-only`. */
  reviewPermissions?: 'read-only' | 'full';
  /** The most turns in which to pass the check and the reviews. Default: `retries + 1`, and at least 3 with `review` or `land`. */
  rounds?: number;
  /** Puts the work that has passed on the branch, as one commit. It implies `worktree`, starting at the branch's tip. */
  land?: boolean;
  /** The branch to land on. Default: the one that is checked out. */
  onto?: string;
  /** Further attempts after a rate limit, an overload or a crash; without `rounds`, also after a failed check. Default: 0. */
  retries?: number;
  /** The providers that take over, in this order, when an agent cannot serve. */
  fallback?: readonly string[];
  /** Default: the current folder. */
  cwd?: string;
  /** Default: `read-only`. */
  permissions?: Permissions;
  /** Commands in the sandbox may use the network. */
  network?: boolean;
  /** Further folders, with the rights that the level gives in `cwd`. */
  addDirs?: readonly string[];
  /** Approves one simple command that begins with a rule's words, such as `npm test`, or a tool by its name. */
  allow?: readonly string[];
  /** Loads the folder's own settings, skills, sub-agents, hooks and MCP servers. */
  trust?: boolean;
  model?: string;
  /** How hard the model thinks, such as `low` or `high`. */
  effort?: string;
  /** Paths of pictures that are sent with the prompt. */
  images?: readonly string[];
  /** Servers for this call alone, by name. */
  mcpServers?: Record<string, McpServerEntry>;
  /** Your own functions, which the model may call at any level. */
  tools?: Tools<Inputs>;
  /** Ends the call once its input and output tokens, over all attempts, are more than this. */
  maxTokens?: number;
  /** The same for its cost, in US dollars. */
  maxCostUsd?: number;
  /** Added to the agent's own instructions. */
  instructions?: string;
  /** In place of the agent's own instructions. */
  systemPrompt?: string;
  /** The `sessionId` of an earlier outcome. */
  resume?: string;
  /** With `resume`, or in `continue`: begins a new conversation that starts as that one stands. */
  fork?: boolean;
  /** The answer must be JSON that meets it, and is then given as `structured`. */
  schema?: JsonSchema | StandardSchema<Structured>;
  /** The deadline of the whole call. Without `maxWaitMs`, queueing is included. Default: two hours. */
  timeoutMs?: number;
  /** How long it may wait in all, for a place or for a usage limit's reset. Without it, a usage limit fails the call. */
  maxWaitMs?: number;
  /** From the spawn until the agent accepts the turn. Default: one minute. */
  startupMs?: number;
  /** For ending the agent's processes. Default: five seconds. */
  teardownMs?: number;
  /** Ends a silent call early. Defaults: 10, 10, 60 and 90 minutes; 0 turns a clock off. */
  watchdog?: Partial<WatchdogLimits>;
  /** Decides on a tool that the permission level does not cover. Without it, such a tool is denied. */
  onApproval?: ApprovalCallback;
  /** With `ask`, such a tool waits for `bridge.answer`, from any process. Default: `deny`. */
  approvals?: 'deny' | 'ask';
  /** How long an answer may take. Default: five minutes. */
  approvalMs?: number;
  /** An abort cancels the call; one with a `TimeoutError` times it out. */
  signal?: AbortSignal;
};

/** What is left out is as in the earlier call, but for what belongs to one prompt: `schema`, `images`, `id`, `name`, `metadata` and `land`. */
export type ContinueRequest<Structured = unknown, Inputs = Record<string, unknown>> = Omit<
  CallRequest<Structured, Inputs>,
  'provider' | 'resume'
>;

/** For every turn, but `id`, `images` and `reprepare` are for the first alone. */
export type SessionRequest<Structured = unknown, Inputs = Record<string, unknown>> = Omit<
  CallRequest<Structured, Inputs>,
  'prompt'
> & {
  /** How long the agent is kept with no turn. Default: ten minutes. */
  idleMs?: number;
};

/** What is left out is as the session has it. */
export type TurnRequest<Structured = unknown, Inputs = Record<string, unknown>> = Omit<
  ContinueRequest<Structured, Inputs>,
  'fork' | 'base'
>;

/** For all calls of a batch. A `prompt` goes before each one's own, and `name` is the batch's. */
export type BatchRequest<Structured = unknown> = Omit<CallRequest<Structured>, 'prompt' | 'id'> & {prompt?: string};

/** What makes a call another task. */
export const OF_THE_TASK = [
  'provider',
  'prompt',
  'cwd',
  'worktree',
  'base',
  'resume',
  'fork',
  'schema',
  'changes',
  'land',
] as const;

/** For `retry` and `land`: limits, grants and what was not stored. All that is left out is as in the earlier call. */
export type TakeUpRequest = Omit<CallRequest, (typeof OF_THE_TASK)[number]>;

/** What is reviewed. Default: the uncommitted work. */
export type ReviewSubject = {
  /** All since the merge base with this commit, uncommitted work too. */
  base?: string;
  /** This one commit. */
  commit?: string;
  /** The work of the call with this id, against its task. */
  call?: string;
  /** For a model: the real folders whose changes it may see. */
  within?: readonly string[];
};

export const OF_REVIEWS = [
  ...(['cwd', 'failOn', 'reviewPermissions', 'model', 'effort', 'instructions', 'retries', 'maxTokens'] as const),
  ...([
    'maxCostUsd',
    'timeoutMs',
    'maxWaitMs',
    'startupMs',
    'teardownMs',
    'watchdog',
    'id',
    'name',
    'label',
    'metadata',
    'signal',
  ] as const),
];

/** `model`, `effort` and `instructions` are for each reviewer that has none of its own. */
export type ReviewRequest = ReviewSubject &
  Pick<CallRequest, (typeof OF_REVIEWS)[number]> & {
    providers: readonly (string | Reviewer)[];
    /** What the work is meant to do. */
    task?: string;
  };

/** A request as it was accepted: with its defaults and real paths, and without its callbacks and its MCP servers. */
export type RecordedRequest = CallRequest & Required<Pick<CallRequest, 'cwd' | 'permissions' | 'timeoutMs'>>;

/** What the config file has under "defaults". */
export type CallDefaults = Pick<
  CallRequest,
  | 'permissions'
  | 'checkPermissions'
  | 'reviewPermissions'
  | 'timeoutMs'
  | 'maxWaitMs'
  | 'startupMs'
  | 'teardownMs'
  | 'watchdog'
  | 'retries'
>;
