import type {Frame, Report, ToolKind} from './outcome/facts.js';
import type {Allowance} from './outcome/spending.js';

export const PERMISSIONS = ['read-only', 'workspace-write', 'full'] as const;
export type Permissions = (typeof PERMISSIONS)[number];

/**
 * Each is the request option of that name, but for `steer`, `approvals` (`onApproval`), `cost` (`maxCostUsd`) and `ask`
 * (`approvals: 'ask'` below `full`). With `ask`, a provider vouches that no command that runs unasked can reach `controlSockets`.
 * `skipInstructionFiles` is that field of the setup. A reviewer without it works in a copy that lacks those files.
 */
export type Feature =
  | 'resume'
  | 'steer'
  | 'schema'
  | 'approvals'
  | 'model'
  | 'instructions'
  | 'network'
  | 'addDirs'
  | 'allow'
  | 'trust'
  | 'images'
  | 'effort'
  | 'mcpServers'
  | 'tools'
  | 'fork'
  | 'systemPrompt'
  | 'cost'
  | 'ask'
  | 'skipInstructionFiles';

/** `data` stands for the file in base64. Put it into a frame as a whole string, and the agent gets the bytes there. */
export type Picture = {path: string; mediaType: string; data: string};

/**
 * `url`, and each string in `args`, `env` and `headers`, stands for a secret. Put it as a whole string into a frame of the
 * handshake, and the agent gets the value there.
 */
export type McpServer =
  | {type: 'stdio'; command: string; args: string[]; env: Record<string, string>}
  | {type: 'http' | 'sse'; url: string; headers: Record<string, string>};

/** The MCP server through which an agent gets the request's `tools`. They need no approval. */
export const TOOL_SERVER = 'host';

/** What the request asks for. */
export type AskedSetup = {
  /** A real, absolute path. The agent is started in it. */
  cwd: string;
  permissions: Permissions;
  model?: string;
  resume?: string;
  /** Begin a new session with the history of `resume`, and leave that one as it is. */
  fork?: boolean;
  instructions?: string;
  /** In place of the agent's own. */
  systemPrompt?: string;
  /** A JSON Schema. The answer is to be JSON text; the bridge validates it. */
  schema?: Frame;
  network?: boolean;
  /** Real, absolute paths. */
  addDirs?: string[];
  /** The bridge applies these rules, to the `Grounds` of each request for approval. */
  allow?: string[];
  /** `false`: it was given, and the folder's settings have changed since. */
  trust?: boolean;
  images?: Picture[];
  effort?: string;
  mcpServers?: Record<string, McpServer>;
  /** The host's functions, by name. A provider gets them as one more of the `mcpServers`, named `TOOL_SERVER`. */
  tools?: Record<string, {description: string; input: Frame; timeoutMs: number}>;
};

/** All that a provider needs before the prompt. */
export type Setup = AskedSetup & {
  /** With `worktree`: the folder that `cwd` is a copy of. What may not be read here may not be read there. */
  origin?: string;
  /** For a reviewer, which the work must not instruct: below `full`, load none of the project's files such as `AGENTS.md`. */
  skipInstructionFiles?: boolean;
  /** What is left of the budget. The bridge holds the turn to it, by the usage that is reported. */
  budget?: Allowance;
  /** These three say what a level below `full` allows. Beside temporary files, only these may be written. */
  writablePaths?: string[];
  /** What stays read-only all the same, since git or an agent would run it outside the sandbox. */
  lockedPaths?: string[];
  /** What may not be read: the state directory but for the call's copy and, with `network`, sockets that run a command outside the sandbox. */
  hiddenPaths?: string[];
  /** For a provider that has `folders`: whose sandbox holds the agent. */
  heldBy?: 'bridge' | 'agent';
  /** With `approvals: 'ask'`: the folder of the sockets that take a person's answers. */
  controlSockets?: string;
  /** A completed turn does not end the agent, and so cuts off none of its commands. */
  staysAlive?: boolean;
};

/** The fields of a setup in which the turns of one living agent may differ. */
export const OF_TURN = ['schema', 'images', 'model', 'effort', 'budget', 'staysAlive'] as const;

/** What an agent needs in the bridge's sandbox, beyond the level. All are absolute paths, and a missing folder is made. */
export type AgentFolders = {
  home: string;
  writable: string[];
  /** Its settings inside those. */
  locked: string[];
  /** Folders of scripts that it writes and then runs. It gets empty ones, so that it cannot change those of another session. */
  private: string[];
  /** Folders of settings or programs to which it adds as it starts. What they hold is locked, and what it adds is thrown away. */
  overlaid: string[];
  /** For an agent that is known to ask before it writes: the files in a project that would make it run something unasked. */
  asksUnless?: readonly string[];
  /** For one that starts a sandbox of its own: the provider of that agent. Where sandboxes do not nest, its own has to do. */
  adapterOf?: string;
};

/** How to start an agent. Every built-in provider takes these as options. */
export type AgentOptions = {
  /** A path, or a name to find on PATH. */
  bin?: string;
  args?: string[];
  /** Changes to the environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** With `false`, the agent gets `env` alone. */
  inheritEnv?: boolean;
  /** How many started agents to keep ready. Each serves one call. Default: 0. */
  standby?: number;
};

export type Command = Omit<AgentOptions, 'standby'> & {
  bin: string;
  /** Given the path of `bin`, the program to start instead, such as the native one behind a launcher script. */
  unwrap?(path: string): string;
};

export type ApprovalRequest = {
  tool: string;
  kind: ToolKind;
  /** The command, the files or the arguments, for a person to judge. */
  detail: string;
  /** What else decides what will happen, in lines for a person: another folder, the text of an edit. */
  particulars?: string;
  /** The request in the agent's own form. */
  input?: unknown;
};

/** Which grant can settle a request for approval. Give neither `command` nor `tool` for what would leave a sandbox. */
export type Grounds = {
  /** A shell command, or the words of one, that an `allow` rule may approve. */
  command?: string | string[];
  /** The name by which an `allow` rule may approve a tool that runs no command. */
  tool?: string;
  /** Other flags that would have made the question needless, such as `--network`. */
  grant?: string;
};

export type Channel = {
  send(frame: Frame): void;
  report(report: Report): void;
  /**
   * Asks the host. It always resolves, and a denial is listed in the outcome for you. Abort `withdrawn` if the agent
   * takes its question back: the question is then closed, and is no denial.
   */
  approve(request: ApprovalRequest, grounds?: Grounds, withdrawn?: AbortSignal): Promise<boolean>;
  /** A fresh UUID. Take ids from here alone, so that a replay makes the same ones. */
  nextId(): string;
  /**
   * Runs `read`, which may use the disk, and records the JSON that it gives, so that must hold no secret. A replay gets
   * the recorded value instead, or `undefined` if there is none. The bridge's channels all have this method. Values are
   * replayed in their order, so give a `name` to a look that earlier recordings lack.
   */
  lookUp?<Found extends Frame>(read: () => Promise<Found>, name?: string): Promise<Found | undefined>;
  /** With `tools`: resolves when the agent has asked for their list, or with false if it has not within ten seconds. */
  toolsListed?(): Promise<boolean>;
};

/** What an agent says of itself. A field that it cannot tell is left out. */
export type Inspection = {
  version?: string;
  /** Whether that version is one that works at every permission level. */
  isSupported?: boolean;
  loggedIn?: boolean;
  /** As in the `payer` report. */
  paidBy?: string;
  /** The parts of the user's own set-up that do not load at some levels, such as a hook or an MCP server. */
  leftOut?: {what: string; levels: Permissions[]}[];
  /** How a command that was really run in the agent's sandbox fared. `problem` has the cause and the fix. */
  sandbox?: {works: boolean; problem?: string};
};

/** `idles`: it does nothing more of use. `works`: it runs something of the user's, such as a hook. `waits`: a child of it does. */
export type AfterLeaving = 'idles' | 'works' | 'waits';

/** A promise is awaited; any other value is ignored. */
type Done = unknown;

/** One conversation with one agent process. An error thrown from `receive`, `handshake` or `start` fails the turn. */
export type Session = {
  /** A returned promise holds back the next frame, so it must not wait for one. */
  receive(frame: Frame): Done;
  /** What can be done before the prompt is known. */
  handshake?(): Done;
  /** Any round trip that spends no tokens. A standby is used only once this has resolved. */
  ping?(): Done;
  /**
   * With this, a session keeps the agent after a completed turn. It resolves once the agent has answered a round trip, and is ready
   * for a `start` with this setup. If it rejects, as for a change that the agent cannot make, the agent is started again.
   */
  nextTurn?(setup: Setup): Done;
  /** The turn has let go of an agent that is kept. Until `nextTurn`, no report counts but `not-at-rest`. */
  rest?(): Done;
  /** In the prompt and in a steer, nothing that `partsOf` gives as data may act. */
  start(prompt: string): Done;
  /** A challenge is the watchdog's: it must not abort a tool, and the reply to it must not become the answer. */
  steer?(text: string, isChallenge: boolean): Done;
  /** Asks the agent to stop an accepted turn. */
  interrupt?(): Done;
  /** Asks an idle agent how its turn ended. */
  probe?(): Done;
  /** A last word before stdin is closed. A promise that it gives is waited for, half a second at most. */
  leave?(): Done;
  /** Asked of an agent that is still there a moment after that. It decides whether that is killed now, or gets more time. */
  afterLeaving?(): Promise<AfterLeaving | undefined>;
  /** Its processes have been ended: put away the files that it left. A replay does not call it, and an error is ignored. */
  tidyUp?(): Promise<void> | undefined;
  /** The agent exited before it accepted the turn. A failure reported from here takes the place of `AGENT_EXITED`. */
  explainExit?(stderr: string): Done;
  /** For `doctor`, after the handshake. It must spend no tokens. */
  inspect?(): Promise<Inspection>;
};

/** Translates one agent's protocol. It has no process and no clock: the bridge keeps the guarantees. */
export type Provider = {
  readonly name: string;
  /** The protocol that it speaks, where that is not its name. Replay finds the provider by it. */
  readonly protocol?: string;
  /** @internal A built-in provider's options, from which a detached worker makes it again, and what they give. */
  readonly madeBy?: {options: AgentOptions} & Pick<Provider, 'command' | 'connect'>;
  /** @internal What the config file gives this agent, where the request says nothing. */
  readonly defaults?: Allowance & Pick<Setup, 'model' | 'effort'>;
  /** @internal From the config file: the most of its calls that work at once. */
  readonly jobs?: number;
  readonly supports: readonly Feature[];
  /** With `effort`: the levels that it takes, where those are fewer than the bridge knows. */
  readonly efforts?: readonly string[];
  /** The project's settings, in the working folder or one above it. They are watched under `trust`, and copied into a worktree. */
  readonly projectFiles?: readonly string[];
  /** Where the agent keeps its sessions, each in one file with the id in its name. A call that moves takes that file along. */
  readonly sessions?: {
    folder(): string;
    /** The file's path from that folder, with slashes. */
    find(sessionId: string): Promise<string | undefined>;
    /** The bytes of that file, where it may have been moved elsewhere, such as to an archive. */
    read?(path: string): Promise<Uint8Array>;
  };
  /** A sentence that says how to install the agent. */
  readonly install?: string;
  /** A sentence that says how to log in. */
  readonly login?: string;
  /** How many started agents to keep ready. Its sessions need a `ping`. */
  readonly standby?: number;
  /** For an agent that is kept: how long after its verdict the end of its answer may still come. */
  readonly lastWordsMs?: number;
  /** In characters. */
  readonly maxPromptLength?: number;
  /** With this, the agent runs in the bridge's own sandbox at every level below `full`. */
  folders?(setup: Setup): AgentFolders;
  /** @internal It may start none of the `mcpServers`, and not say so. It then gets empty `tools`, so that `toolsListed` can tell. */
  mayDropServers?(): boolean;
  command(setup: Setup): Command;
  connect(channel: Channel, setup: Setup): Session;
};
