import type {FailureCode} from '../base/errors.js';

export type {FailureCode};

export type Turn = 'completed' | 'failed' | 'cancelled' | 'timed-out';

export type TimeoutReason = 'deadline' | 'wait' | 'startup' | 'stall' | 'child-ceiling';

export type ErrorCode = FailureCode | 'TOOL_TIMEOUT' | 'CANCELLED' | 'TEARDOWN_FAILED';

/** A live process, and the shell call that it belongs to. */
export type Evidence = {pid: number; command: string; ageMs: number; tool: {id: string; title: string}};

export type OutcomeError<Code extends ErrorCode = ErrorCode> = {
  code: Code;
  message: string;
  reason?: string;
  /** With `RATE_LIMITED`: the ISO time at which the limit resets, where the agent says. */
  retryAt?: string;
  /** With the reason `child-ceiling`. */
  evidence?: Evidence;
  /** In a teardown failure, the turn's own error. With the reason `unreviewed`, the reviewer's. */
  cause?: OutcomeError;
};

/** How the turn ended, before anything is known of its processes. */
export type Verdict =
  | {turn: 'completed'; error?: undefined}
  | {turn: 'failed'; error: OutcomeError<FailureCode>}
  | {turn: 'cancelled'; error: OutcomeError<'CANCELLED'>}
  | {turn: 'timed-out'; error: OutcomeError<'TOOL_TIMEOUT'> & {reason: TimeoutReason}};

/** `inputTokens` counts all input; `cachedTokens` is the part of it that came from a cache. */
export type Usage = {inputTokens: number; outputTokens: number; cachedTokens?: number; costUsd?: number};

export type Exit = {code: number | null; signal: string | null};
/** `own`: the agent itself, or what it ran before its turn, such as an MCP server. Any other is a stray. */
export type Reaped = {pid: number; command: string; own?: boolean};
export type Survivor = {pid: number; command: string; why: string};
/** `grant` has the flags of `run` that would have allowed it. None does if the agent's own rules or hooks refused. */
export type Denial = {tool: string; detail: string; grant?: string};
export type RangeState = 'empty' | 'survivors' | 'unobservable';

/** `kept`: only after a completed turn of a session, whose agent lives on. */
export type ProcessReport<Range extends RangeState | 'kept' = RangeState | 'kept'> = {
  range: Range;
  /** How members were looked for; `empty` means that none was found by these. */
  evidence: string[];
  exit: Exit | null;
  reaped: Reaped[];
  survivors: Survivor[];
  stderrTail: string;
};

export type AttemptReport = Verdict & {provider?: string; sessionId?: string; usage?: Usage};

/** `path` starts at the repository's root. A binary file has no lines. */
export type FileChange = {path: string; status: 'added' | 'modified' | 'deleted'; added: number; removed: number};
/** `ignored` has the paths of changed files that git ignores. `worktree` is the root of the call's copy, if that was kept. */
export type Changes = {files: FileChange[]; ignored?: string[]; worktree?: string};
export type CheckReport = {command: string; ok: boolean; exit: Exit | null; outputTail: string};

/** The gravest first. */
export const SEVERITIES = ['high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];
/** `path` starts at the repository's root, and is empty for a finding about the whole work. */
export type Finding = {
  severity: Severity;
  path: string;
  line: number | null;
  title: string;
  detail: string;
  reviewer: string;
};
/** It is `ok` only if every reviewer has answered, and no finding blocks. */
export type ReviewReport = {ok: boolean; findings: Finding[]};
/** One turn, with what judged it. `files` are those that this turn changed, and `usage` includes the reviewers'. */
export type Round = {files: FileChange[]; check?: CheckReport; findings: Finding[]; usage?: Usage};
export type Landed = {branch: string; commit: string};

/** What `undo` or `apply` did. With `conflicts` it is not `ok`, and has changed nothing. */
export type Restoration = {ok: boolean; files: string[]; conflicts: string[]; warnings: string[]};

export function linesOf(files: FileChange[]): {added: number; removed: number} {
  const sum = (lines: 'added' | 'removed'): number => files.reduce((total, file) => total + file[lines], 0);
  return {added: sum('added'), removed: sum('removed')};
}

export type OutcomeDetails = {
  id: string;
  /** Who made the last attempt. */
  provider: string;
  /** The final answer, or else all that was streamed. */
  text: string;
  /** Pass as `resume` to continue the conversation. */
  sessionId?: string;
  /** Of all agents, reviewers too. */
  usage?: Usage;
  /** Where the agent says: `subscription`, or the source of the key that is billed, such as `ANTHROPIC_API_KEY`. */
  paidBy?: string;
  /** Edits that the agent reported, and those in `changes`, also when it did not finish. */
  changedFiles: string[];
  /** Present if the call could write, and both snapshots were taken. */
  changes?: Changes;
  /** Present if the last attempt came as far as the request's `check`. */
  check?: CheckReport;
  /** Present if the last round came as far as its review. */
  review?: ReviewReport;
  /** Present if the work went to a check, a review or a landing. */
  rounds?: Round[];
  /** Present whenever the work is on its branch, however the call ended. */
  landed?: Landed;
  denials: Denial[];
  warnings: string[];
  /** Every attempt, the last too. Present with `retries` or `fallback`; `usage` is then their sum. */
  attempts?: AttemptReport[];
  timings: {totalMs: number; startupMs?: number; turnMs?: number; teardownMs?: number};
};

/** The range is `unobservable` only for a repeated id whose own wait has ended, while the first call goes on. */
type Clean<Kind, Ok, T extends Turn> = Extract<Verdict, {turn: T}> & {
  kind: Kind;
  ok: Ok;
  process: ProcessReport<Ok extends true ? 'empty' | 'kept' : 'empty' | 'unobservable'>;
};

export type Ending =
  | Clean<'result', true, 'completed'>
  | Clean<'result', false, 'failed' | 'cancelled'>
  | Clean<'timeout', false, 'timed-out'>
  | {
      kind: 'teardown-failure';
      ok: false;
      turn: Turn;
      error: OutcomeError<'TEARDOWN_FAILED'>;
      process: ProcessReport<'survivors' | 'unobservable'>;
    };

export type Outcome<Structured = unknown> = OutcomeDetails &
  Ending & {
    /** Present only when the answer passed the request's schema. */
    structured?: Structured;
  };
