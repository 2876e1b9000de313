import type {
  Changes,
  CheckReport,
  Denial,
  Evidence,
  Exit,
  FailureCode,
  FileChange,
  Finding,
  Landed,
  OutcomeError,
  RangeState,
  Reaped,
  Round,
  Severity,
  Survivor,
  TimeoutReason,
  Usage,
} from './outcome.js';
import type {Allowance} from './spending.js';
import type {CommandStage, StageName} from './stages.js';

/** One JSON object on the wire. */
export type Frame = Record<string, unknown>;

export type ToolKind = 'shell' | 'edit' | 'other';
export type Tool = {id: string; kind: ToolKind; title: string};
/** The last two are a command's, where the agent tells them. Of its output the bridge keeps only the end. */
export type ToolEnding = {ok: boolean; exitCode?: number; outputTail?: string};

/** A request for approval that waits for a person. `detail` and `particulars` are whole. */
export type Question = {requestId: string; tool: string; kind: ToolKind; detail: string; particulars?: string};

/** What a provider makes of an agent's frames. */
export type Report =
  | {type: 'session'; sessionId: string}
  /** The agent accepted the turn. */
  | {type: 'started'}
  | {type: 'text'; text: string}
  /** The final answer, where it is not simply all the text. A later one replaces it; after the verdict, only one that continues it. */
  | {type: 'answer'; text: string}
  | ({type: 'tool-start'} & Tool)
  | ({type: 'tool-end'; id: string} & ToolEnding)
  /** The total of this turn so far. */
  | {type: 'usage'; usage: Usage}
  /** Which credential the model's service bills: `subscription`, or the source of a key, such as `ANTHROPIC_API_KEY`. */
  | {type: 'payer'; paidBy: string}
  | {type: 'changed'; paths: string[]}
  | ({type: 'denial'} & Denial)
  /** Work that no other report shows: reasoning, compaction, a tool's output, a sub-agent's work. Not a keep-alive. */
  | {type: 'progress'}
  /** `status` is that of the failed HTTP request, and `waitMs` the pause before the next one. */
  | {type: 'retrying'; message: string; status?: number; waitMs?: number}
  | {type: 'warning'; message: string}
  /** The turn looks over but gave no verdict. If none follows, the session is asked to `probe`. */
  | {type: 'idle'}
  /** After its verdict the agent has begun work of its own, or is going to. A session then ends it. */
  | {type: 'not-at-rest'}
  /** A provisional verdict counts only if no other follows within two seconds. */
  | {type: 'completed'; provisional?: boolean}
  /** `retryAt` is the ISO time at which a limit resets. */
  | {type: 'failed'; code: FailureCode; message: string; reason?: string; retryAt?: string; provisional?: boolean};

export type TeardownStep = 'interrupt' | 'close-stdin' | 'sigterm' | 'sigkill';

/** An answer, held against the request's schema. */
export type AnswerCheck = {value: unknown; problem?: undefined} | {problem: string};

/** Enough to find a range again from another process. Before the spawn there is only the token. */
export type RangeIdentity = {token: string; root?: Identity; members?: Identity[]};
/** A pid is reused; a pid with its start time is not, within one boot. */
export type Identity = {pid: number; startedAt: number};

/** The last word on one range. */
export type RangeFinding = {
  range: RangeState;
  evidence: string[];
  reaped: Reaped[];
  survivors: Survivor[];
  /** Who may be left, so that a later look finds them again. */
  left?: Identity[];
  /** Why the range could not be read. */
  doubt?: string;
};

/** What the call asks of the provider's session. Replay asks the same, at the same points. */
export type Ask =
  | {action: 'handshake' | 'ping' | 'interrupt' | 'probe' | 'leave' | 'rest'}
  /** `ofTurn` has those fields of the setup in which turns may differ. */
  | {action: 'next-turn'; ofTurn: Frame}
  | {action: 'start' | 'steer' | 'challenge' | 'explain-exit'; text: string};

/** An agent that may make attempts, with the limits that are its own. */
export type Candidate = Allowance & {provider: string; canResume?: boolean};

/** A reviewer's valid answer. `key` stands for the reviewer with its model and instructions, and `patch` for what it saw. */
export type Review = {key: string; patch: string; findings: Finding[]};

/** How far the work had come on other machines, or in the call that this one takes up. */
export type Past = {
  text: string;
  usage?: Usage;
  tools: (Tool & {ok?: boolean})[];
  /** Its last turn was over, and `text` is the whole answer. */
  hasCompleted?: boolean;
  /** What the turn that was cut off had been asked to mend. */
  feedback?: string;
  /** One that has passed on the files as they still are. */
  check?: CheckReport;
  reviews?: Review[];
  /** Those that are over, and still count against the call's. */
  rounds?: Round[];
  isLanding?: boolean;
  /** The tip whose conflicts the agent has been told of. */
  toldOfConflictAt?: string;
};

/** The copy now starts at the branch's `tip`, and holds `tree`. `patch` stands for the work in it. */
export type Rebased = {branch: string; tip: string; tree: string; patch: string};
/** The `marked` paths hold conflict markers. The others are such as a binary file, or one that a side has deleted. */
export type Conflict = {branch: string; tip: string; marked: string[]; unmarked: string[]};

export type ReviewAnswer = {findings: Finding[]; error?: undefined} | {error: OutcomeError; findings?: undefined};

/** By path, what was there: `null` for nothing. */
export type PathStates = Record<string, string | null>;

type LaunchInSession = {
  /** The agent has completed no turn in the session `resume`, and so may never have saved it. */
  mayBeUnsaved?: boolean;
  /** The range exists already: the call with this id has started the agent. */
  startedBy?: string;
  /** Only in a recording: that call's setup, and its facts from the launch until the prompt. */
  opening?: {setup: Frame; facts: Fact[]};
};

/** What the call sees or does itself. */
export type Observation =
  /** The first release had no `fallback`, not even an empty one. */
  | ({
      type: 'accepted';
      id: string;
      hasSchema?: boolean;
      /** In their order. The first begins with this fact. Default: only the turn. */
      stages?: StageName[];
      /** What follows them, and is gone through again whenever the tip has moved. */
      landing?: StageName[];
      retries?: number;
      /** Without it, each further round takes one of the `retries`. */
      rounds?: number;
      failOn?: Severity;
      /** A usage limit is waited out. */
      mayWait?: boolean;
      fallback?: Candidate[];
      ownBudget?: Allowance;
    } & Candidate)
  /** The id is another call's. This one only waits for that, and sees nothing of its processes. */
  | {type: 'joined'}
  /** `until` is the ISO time at which a pause ends. */
  | {type: 'queued'; waitsFor?: string; until?: string}
  /** The call goes on from another machine, or `from` an earlier call. With `resumes`, its first attempt does so in that session. */
  | ({type: 'moved'; resumes: boolean; sessionId?: string; from?: string} & Past)
  /** The stage before has completed, and this one begins. */
  | {type: 'stage'; name: StageName}
  /** The work of a setup stage has returned, and all that it acquired is released. */
  | {type: 'passed'}
  /** The stage is about to run this shell command. `hint` is for its failure. */
  | {type: 'command'; stage: CommandStage; command: string; hint?: string}
  /** Why the stage's failure is not the agent's to mend. */
  | {type: 'obstacle'; message: string}
  /** The stage before has failed, and a further turn begins. `feedback` says what it is to mend. */
  | {type: 'retry'; backoffMs: number; isHandover?: boolean; feedback?: string}
  /** A turn's work goes on to be judged. `patch` stands for all of the work, where that is known, and `files` are this turn's. */
  | {type: 'round'; patch?: string; files: FileChange[]}
  /** There are no `reviewers` if there is nothing to review. */
  | {type: 'reviewing'; patch: string; reviewers: string[]}
  /** A reviewer's turn is a call within the call, with facts of its own. Each such call has a new `number`. */
  | {type: 'reviewer'; number: number; fact: Fact}
  /** The last word of the reviewer at this `place`. Without a `number` it is its answer to the same patch, from before. */
  | ({type: 'reviewed'; place: number; key: string; number?: number} & ReviewAnswer)
  | ({type: 'rebased'} & Rebased)
  | ({type: 'conflict'} & Conflict)
  /** The branch has `moved` since the rebase, or the files were `rewritten`. */
  | {type: 'not-landed'; why: 'moved' | 'rewritten'}
  | ({type: 'landed'} & Landed)
  /** What the next agent is started from, where that is not simply the request. */
  | {type: 'setup'; protocol: string; setup: Frame}
  /** The paths that the next program must neither make nor replace. */
  | {type: 'guarding'; paths: PathStates}
  /** A range is about to exist. From here on it counts as occupied, until a `range` fact clears it. `hint` is for an agent that fails to start. */
  | ({type: 'launch'; token: string; isCommand?: boolean; resume?: string; hint?: string} & LaunchInSession)
  | {type: 'spawned'; token: string; pid: number}
  | {type: 'identified'; token: string; pid: number; startedAt: number}
  | {type: 'spawn-failed'; token: string; message: string}
  | ({type: 'ask'} & Ask)
  | {type: 'frame-in' | 'frame-out'; frame: Frame}
  | {type: 'noise'; line: string}
  /** What the provider read from the disk. A replay hands it the same. */
  | {type: 'looked-up'; name?: string; found?: Frame; problem?: string}
  | ({type: 'approval-asked'; number: number} & Denial)
  | {type: 'question'; number: number; question: Question}
  | ({type: 'approval-answered'; number: number; allowed: boolean; hasLapsed?: boolean; isWithdrawn?: boolean} & Denial)
  /** A function of the request's `tools`. */
  | {type: 'function-called' | 'function-returned'; name: string}
  /** The folder's settings that `trust` was given for: a hash of each, by its path from the working folder. */
  | {type: 'trusted'; hashes: Record<string, string>}
  /** The bridge's own reason to fail the turn. For a paused agent, `freeAgent` is the place of one in the plan that is to take over. */
  | ({type: 'fault'; freeAgent?: number} & OutcomeError<FailureCode>)
  /** The bridge's own warning. */
  | {type: 'caveat'; message: string}
  | {type: 'cancel'; message?: string; reason?: string}
  | {type: 'timer'; reason: TimeoutReason; afterMs: number; detail?: string; evidence?: Evidence}
  | {type: 'notice'; code: string; message: string; evidence?: Evidence}
  /** No terminal frame followed an idle report or a provisional verdict. */
  | {type: 'patience-over'}
  | ({type: 'checked'} & AnswerCheck)
  /** `ofLastRound` is there if the last snapshot has seen a turn of a later round than the first. */
  | ({type: 'changes'; root: string; ofLastRound?: FileChange[]} & Changes)
  | ({type: 'exit'} & Exit)
  /** The agent can say no more, and all that it did say has been handled. */
  | {type: 'gone'; how: 'exited' | 'closed-output' | 'closed-input'}
  | {type: 'teardown'; step: TeardownStep}
  | {type: 'stderr'; tail: string}
  | ({type: 'range'; token: string} & RangeFinding)
  /** The session keeps this range for its next turn. */
  | {type: 'kept'; token: string}
  /** From here on, another process tells the story. */
  | {type: 'host-lost'}
  | {type: 'settled'};

export type Untimed = Report | Observation;

/** Everything a call learns, as JSON. `at` is milliseconds since the call was accepted. */
export type Fact = Untimed & {at: number};

/** A fact as users get it. Which types there are, and their further fields, may change with any release. */
export type RecordedFact = {type: string; at: number};

/** The fact itself or, if it carries one of a reviewer, that one. */
export function unwrapped<Given extends Untimed>(fact: Given): Given | Fact {
  return fact.type === 'reviewer' ? fact.fact : fact;
}
