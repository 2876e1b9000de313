import type {Checkpoint} from '../call/checkpoint.js';
import type {Call} from '../call/handle.js';
import type {Provider} from '../contract.js';
import type {Tracer} from '../log/spans.js';
import type {RecordedFact} from '../outcome/facts.js';
import type {FileChange, Outcome, Restoration} from '../outcome/outcome.js';
import type {SessionReport} from '../outcome/session-report.js';
import type {Handoff} from '../registry/handoff.js';
import type {WaitOptions} from '../registry/remote-call.js';
import type {CallRecord, CallSummary, UnsettledCall} from '../registry/stored-calls.js';
import type {BatchLimits, BatchPrompt} from '../request/batch.js';
import type {
  Authorize,
  BatchRequest,
  CallDefaults,
  CallRequest,
  ContinueRequest,
  RecordedRequest,
  ReviewRequest,
  SessionRequest,
  TakeUpRequest,
  TurnRequest,
} from '../request/request.js';

export type BridgeOptions = {
  /** Default: the built-in providers, which find their agents on PATH. */
  providers?: readonly Provider[];
  /** For the options that a request leaves out. */
  defaults?: CallDefaults;
  /** A call in or below one of these folders has `trust`, unless it says `trust: false`. */
  trusted?: readonly string[];
  /** Calls beyond this many wait in a queue. Default: no limit. */
  maxConcurrent?: number;
  /** Where calls are recorded; `false` records nothing. Default: `$XDG_STATE_HOME/subagent-bridge`. */
  stateDir?: string | false;
  /** Asked right before each prepare and each attempt. */
  authorize?: Authorize;
  /** An OpenTelemetry tracer. Each call that this process hosts is then a span. */
  tracer?: Tracer;
  /** Gets every fact of each call that this process hosts, for a debug log or a screen. A throw fails that call. */
  onFact?(fact: RecordedFact, id: string): void;
};

export type ListOptions = {
  /** Default: 50. */
  limit?: number;
  /** Only the calls that have not ended. */
  running?: boolean;
  /** Only those whose worktree holds work that was neither applied nor landed. */
  unlanded?: boolean;
  /** Only those that were started in this very folder. */
  folder?: string;
  /** Only those in this session. */
  sessionId?: string;
  /** Only those whose `metadata` has these values. */
  metadata?: Record<string, string>;
};

/** A worktree, or a folder of files that a removed one has left, with work that was never applied. */
export type Unapplied = {id: string; path: string; isWorktree: boolean};

/** An abort stops the work if it has changed no file, and lets it finish otherwise. */
type Restoring = {dryRun?: boolean; force?: boolean; signal?: AbortSignal};
/** `round` counts from 1. */
type Part = {own?: boolean; round?: number};
/** The real folders to keep to. */
type Within = {within?: readonly string[]};

/** The recorded calls of one state directory, of any host. Whoever looks at a call whose host has died settles it first. */
export type Calls = {
  /** An absolute path. */
  readonly stateDir: string | false;
  /** The id that a person means: an id or its beginning, a name, or `last` for the newest call in the current folder. */
  find(word: string, options?: {signal?: AbortSignal}): Promise<string>;
  /** Its outcome, or its `state` while it has none. */
  get(id: string): Promise<Outcome | UnsettledCall | undefined>;
  /** What it was asked, and which calls its conversation has. */
  inspect(id: string): Promise<CallRecord | undefined>;
  /** The options that `continue` would take over from it. */
  inherited(id: string): Promise<Omit<RecordedRequest, 'prompt'>>;
  /** All that is stored of it, for diagnosis. The form of `request` and of the facts may change with any release. */
  recording(id: string): Promise<{request: object; facts: RecordedFact[]; outcome?: Outcome}>;
  /** The newest calls and every unsettled one, newest first. */
  list(options?: ListOptions): Promise<CallSummary[]>;
  /** The newest call of each task of the batch with this name, in their order. Empty if that names no batch. */
  batch(name: string, options?: {signal?: AbortSignal}): Promise<CallSummary[]>;
  /** If the waiting ends first, it gives the call's `state`, and what is `pending`. */
  wait(id: string, options?: WaitOptions): Promise<Outcome | UnsettledCall>;
  /** Cancels a call, and waits for its end. */
  cancel(id: string): Promise<Outcome | UnsettledCall>;
  /** Gives whether the call's host took the text. */
  steer(id: string, text: string): Promise<boolean>;
  /** Answers a pending approval. Gives whether this answer was the one that counts. */
  answer(id: string, requestId: string, allowed: boolean): Promise<boolean>;
  /** A settled call's changes, as `git apply` takes them. In a worktree: all that `apply` would take, or only the call's `own`, or one `round`'s. */
  diff(id: string, options?: Part): Promise<string>;
  /** The same, with warnings of what it lacks. */
  patch(id: string, options?: Part & Within): Promise<{patch: string; warnings: string[]}>;
  /** The files of that patch, and how many of their lines changed. */
  stat(id: string, options?: Part): Promise<{files: FileChange[]; warnings: string[]}>;
  /** Takes the changes out of the caller's folder: all or none, and merged with later edits. */
  undo(id: string, options?: Restoring): Promise<Restoration>;
  /** Puts them into it in the same way, or into a commit on a new `branch`. */
  apply(id: string, options?: Restoring & Within & {branch?: string}): Promise<Restoration>;
  /** Removes the call's worktree, if it still has one. Its patch stays, and `warnings` says where what that lacks is kept. */
  discard(id: string): Promise<{removed?: string; warnings: string[]}>;
  unapplied(): Promise<Unapplied[]>;
  /** Settles the calls whose host has died, or only this one. `force` settles it although its host is on another machine. */
  recover(options?: {id?: string; force?: boolean}): Promise<Outcome[]>;
  /** Deletes settled calls. Those with unapplied work are `kept`, unless by `force`. */
  prune(options: {olderThanMs: number; force?: boolean}): Promise<{pruned: number; kept: Unapplied[]}>;
  close(): Promise<void>;
};

/** With one of these, the request is one for `continue`, `retry` or `land` of the call with that id. */
export type Continuing = {continues?: string; retryOf?: string; landingOf?: string};

export type AnyRequest = CallRequest | ContinueRequest | TakeUpRequest | ReviewRequest;

/** A new batch of these `prompts`, or the name of one whose tasks are retried or landed. */
export type WhichBatch = {prompts: readonly BatchPrompt[]} | {retryOf: string} | {landingOf: string};

type Watching = {handoffMs?: number; signal?: AbortSignal};

type AnyInputs = Record<string, unknown>;

/** A conversation whose agent stays alive from one turn to the next. `Usual` is what the session's own schema gives. */
export type AgentSession<Usual = unknown> = AsyncDisposable & {
  /** As the bridge's own. A turn waits for those before it. */
  start<Structured = Usual, Inputs = AnyInputs>(turn: TurnRequest<Structured, Inputs>): Call<Structured>;
  run<Structured = Usual, Inputs = AnyInputs>(turn: TurnRequest<Structured, Inputs>): Promise<Outcome<Structured>>;
  /** Cancels its turns, and ends the agent's range. Never rejects. */
  close(): Promise<SessionReport>;
};

export type Bridge = AsyncDisposable &
  Omit<Calls, 'close'> & {
    /** Returns at once. Throws a `BridgeError` for a request that is wrong in itself. With a `checkpoint`, it goes on from there. */
    start<Structured = unknown, Inputs = AnyInputs>(
      request: CallRequest<Structured, Inputs>,
      options?: {checkpoint?: Checkpoint},
    ): Call<Structured>;
    /** Rejects only for a request that is wrong in itself. */
    run<Structured = unknown, Inputs = AnyInputs>(
      request: CallRequest<Structured, Inputs>,
    ): Promise<Outcome<Structured>>;
    /** Starts nothing before the first turn, and throws as `start` does. It goes on in the conversation of the outcome `after`. */
    session<Structured = unknown, Inputs = AnyInputs>(
      request: SessionRequest<Structured, Inputs>,
      options?: {after?: Outcome},
    ): AgentSession<Structured>;
    /** Starts a call in the conversation of a recorded one. If a call of that still runs, the new one waits for its end. */
    continue<Structured = unknown, Inputs = AnyInputs>(
      id: string,
      request: ContinueRequest<Structured, Inputs>,
    ): Promise<Call<Structured>>;
    /** Starts a call that only reviews: the uncommitted work, all since a `base`, one `commit`, or another `call`. */
    review(request: ReviewRequest): Call;
    /** Starts a call that puts the work of this one's conversation on a branch, once it has passed its check and its reviews there. */
    land(id: string, request?: TakeUpRequest): Promise<Call>;
    /** Starts a call that goes on from where this one stopped. One that is `ok` is given back as it is. */
    retry(id: string, request?: TakeUpRequest): Promise<Call>;
    /** Hands the call to a worker process that outlives this one, and watches its start for `handoffMs` (10 s) or until `signal`. */
    detach(request: AnyRequest, options?: Continuing & Watching): Promise<Handoff>;
    /** Returns at once, with a call for each prompt. All are recorded before any starts. Throws as `start` does. */
    each<Structured = unknown>(
      prompts: readonly BatchPrompt[],
      request: BatchRequest<Structured>,
      limits?: BatchLimits,
    ): Call<Structured>[];
    /** Gives a call for each task of the batch: one that goes on from where it stopped, or its last if that is `ok`. */
    retryBatch(name: string, request?: TakeUpRequest, limits?: BatchLimits): Promise<Call[]>;
    /** The same, with a landing for each task whose agent has finished and whose work is unlanded. */
    landBatch(name: string, request?: TakeUpRequest, limits?: BatchLimits): Promise<Call[]>;
    /** Hands any of those three to one worker. */
    detachBatch(
      batch: WhichBatch,
      request: BatchRequest | TakeUpRequest,
      options?: BatchLimits & Watching,
    ): Promise<Handoff>;
    /** Starts nothing. Gives the request with its defaults, or rejects as `run` would. */
    preview(
      request: CallRequest | ContinueRequest | ReviewRequest,
      options?: Pick<Continuing, 'continues'>,
    ): Promise<RecordedRequest>;
    /** Cancels what runs in this process, and resolves when it has settled. With `isExiting`, the journal may still be writing. */
    close(options?: {isExiting?: boolean}): Promise<void>;
  };
