import type {Call} from '../call/handle.js';
import type {Beginning, LocalCall} from '../call/local-call.js';
import type {Stages} from '../call/stages/stage.js';
import type {Provider} from '../contract.js';
import type {Tracer} from '../log/spans.js';
import type {System, SystemParts} from '../process/system.js';
import type {Handoff} from '../remote/handoff.js';
import type {WaitOptions} from '../remote/remote-call.js';
import type {CallSummary, StoredCalls, UnsettledCall} from '../remote/stored-calls.js';
import type {Task} from '../request/check.js';
import type {Authorize, CallRequest, ContinueRequest} from '../request/request.js';
import type {Provenance} from '../request/spec.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome, Restoration} from '../settlement/outcome.js';

export type BridgeOptions = {
  /** Default: the built-in providers, which find their agents on PATH. */
  providers?: readonly Provider[];
  /** Calls beyond this many wait in a queue. Default: no limit. */
  maxConcurrent?: number;
  /** Where calls are recorded; `false` records nothing. Default: `$XDG_STATE_HOME/subagent-bridge`. */
  stateDir?: string | false;
  /** Asked right before each prepare and each attempt. */
  authorize?: Authorize;
  /** An OpenTelemetry tracer. Each call that this process hosts is then a span. */
  tracer?: Tracer;
  /** @internal */
  internal?: InternalOptions;
};

export type Bridge = AsyncDisposable & {
  /** Returns at once. Throws a `BridgeError` for a request that is wrong in itself. */
  start<Structured = unknown>(request: CallRequest<Structured>): Call<Structured>;
  /** Rejects only for a request that is wrong in itself. */
  run<Structured = unknown>(request: CallRequest<Structured>): Promise<Outcome<Structured>>;
  /** Starts a call in the conversation of a recorded one. If a call of that still runs, the new one waits for its end. */
  continue<Structured = unknown>(id: string, request: ContinueRequest<Structured>): Promise<Call<Structured>>;
  /** Hands the call to a worker process that outlives this one, and watches its start for `handoffMs` (10 s). */
  detach(request: CallRequest, options?: {handoffMs?: number}): Promise<Handoff>;
  /** A recorded call of any host: its outcome, or its `state` while it has none. */
  get(id: string): Promise<Outcome | UnsettledCall | undefined>;
  /** The newest calls (50 by default) and every unsettled one, newest first. */
  list(options?: {limit?: number}): Promise<CallSummary[]>;
  /** Waits for a call of any host. If the waiting ends first, it gives the call's `state`, and what is `pending`. */
  wait(id: string, options?: WaitOptions): Promise<Outcome | UnsettledCall>;
  /** Cancels a call of any host, and waits for its end. */
  cancel(id: string): Promise<Outcome | UnsettledCall>;
  /** Steers a call of any host. Gives whether that host took the text. */
  steer(id: string, text: string): Promise<boolean>;
  /** Answers a pending approval of a call of any host. Gives whether this answer was the one that counts. */
  answer(id: string, requestId: string, allowed: boolean): Promise<boolean>;
  /** A settled call's changes, as `git apply` takes them. In a worktree: all that `apply` would take, or only the call's `own`. */
  diff(id: string, options?: {own?: boolean}): Promise<string>;
  /** Takes them out of the caller's folder: all or none, and merged with later edits. */
  undo(id: string, options?: {dryRun?: boolean; force?: boolean}): Promise<Restoration>;
  /** Puts them into it in the same way, or into a commit on a new `branch`. */
  apply(id: string, options?: {dryRun?: boolean; branch?: string; force?: boolean}): Promise<Restoration>;
  /** Removes the call's worktree, if it still has one. Its patch stays, and `warnings` says where what that lacks is kept. */
  discard(id: string): Promise<{removed?: string; warnings: string[]}>;
  /** Cancels what runs in this process, and resolves when it has settled. */
  close(): Promise<void>;
  /** @internal */
  internal: Internals;
};

/** What our own commands, hosts and tests use of a bridge beyond its public type. */
type Internals = {
  system: System;
  /** Refuses if the bridge has no state directory. */
  stored(): StoredCalls;
  /** The two halves of `start`. A detached worker has only the second. */
  accept(request: CallRequest, provenance?: Provenance): Task;
  begin(task: Task, beginning?: Beginning): Call;
  detach(
    request: CallRequest,
    provenance: Provenance,
    handoffMs?: number,
    stopWatching?: AbortSignal,
  ): Promise<Handoff>;
  local(id: string): LocalCall | undefined;
};

type InternalOptions = SystemParts & {
  onFact?(fact: Fact, id: string): void;
  stages?: Stages;
  /** How many settled calls `local` still finds. */
  keptCalls?: number;
  /** A worker's, which its launcher has put into the journal. */
  socket?: string;
  /** The process ends with `close`, which then need not wait until the journal's files are at rest. */
  isLeaving?: boolean;
};
