import type {Server, Socket} from 'node:net';
import type {Readable, Writable} from 'node:stream';
import type {ReadStream} from 'node:tty';
import type {Guardian, LeftBehind} from './guardian.js';
import type {KnownRange, Range} from './range.js';
import type {SandboxFinding, SandboxSearch} from './sandbox.js';
import type {Processes} from './table.js';

export type Environment = Record<string, string | undefined>;
/**
 * With `isVerbatim`, the program splits its command line by rules of its own, and `args` are not quoted for it. With
 * `isWrapped`, it is a sandbox, which waits for the real program.
 */
export type Invocation = {file: string; args: string[]; env: Environment; isVerbatim?: boolean; isWrapped?: boolean};
export type Launch = Invocation & {token: string; cwd: string; teardownMs: number};

export type Command = Invocation & {
  token: string;
  cwd: string;
  input?: Buffer;
  /** The input stays open until the output ends with `prompt`, and then gets the `answer`. If that rejects, it is merely closed. */
  dialogue?: {prompt: string; answer(): Promise<string>};
  outputFile?: string;
  signal: AbortSignal;
};
export type Finished = {code: number; stdout: Buffer; stderr: string};

export type Started = {
  pid?: number;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  once(event: 'exit', listener: (code: number | null, signal: string | null) => void): unknown;
  unref(): void;
};

/** `env` leads the program to servers of its own. `remove` is for when its range has ended. */
export type OwnServers = {env: Environment; remove(): void};

/** Where to listen. Only this user can connect. A sandbox has to show the `folder`, if there is one. */
export type PrivateAddress = {path: string; folder?: string; remove(): void};

/** Where pids mean something. A part that the system does not show is empty. */
export type Place = {machine: string; boot: string; pidNamespace: string};

/** A started program that waits for its input. `caveat` says if it cannot outlive this process's range. */
export type Detached = {pid: number; caveat?: string; hand(input: string): void; drop(): void; letGo(): void};

/** The standard input and output of a program of ours. Neither keeps this process alive. */
export type Pipes = {input: Writable; output: Readable};

/** All that differs between operating systems. */
export type Platform = {
  files: PrivateFiles;
  /** Reads processes, and signals them. */
  table: Processes;
  guardian: Guardian;
  /** For the program that a guardian runs. Resolves once the host is gone. */
  leftToGuardian(): Promise<LeftBehind>;
  /** The first is the one to record. Any other is this place as earlier releases recorded it. */
  places(): [Place, ...Place[]];
  /** How many bridges this process runs inside. */
  nestingDepth(): number;
  /** Makes `nestingDepth` right where a parent has dropped our variables. Too slow for each call on some systems. */
  learnNestingDepth(): Promise<void>;
  /** The tokens of the ranges that this process runs inside. */
  ownRanges(): Promise<string[]>;
  /** Starts the program so that it and all its descendants carry the token, or gives the reason why not. */
  launch(launch: Launch): Started | Promise<string>;
  /** The range of that token, whichever process launched it. */
  rangeOf(known: KnownRange): Range;
  /** These two start a program of ours outside this process's session and every range. This adds its output to `log`. */
  detach(program: string, log: string): Promise<Detached>;
  startHelper(program: string, args?: string[]): Pipes;
  /** The command that runs a program of ours, for another program to start. */
  commandFor(program: string): [string, ...string[]];
  privateAddress(token: string): PrivateAddress;
  /** Runs a command to its end, in the range of its token. It is killed when the signal aborts. */
  run(command: Command): Promise<Finished>;
  /** Blocks, for five seconds at most. Only for a program that reads a setting and starts no other. Its code is -1 if it has none. */
  runNow(command: Invocation & {cwd: string}): Finished;
  shell(command: string): Omit<Invocation, 'env'>;
  /** The sandbox in which a program really starts here. */
  findSandbox(search: SandboxSearch): Promise<SandboxFinding>;
  /** For a program with these variables: keeps it from starting a server that the user would then share. */
  ownServers?(env: Environment): Promise<OwnServers | undefined>;
  /** Calls `listener` whenever this process has nothing left to do. Gives the way to stop that. */
  onIdleProcess(listener: () => void): () => void;
  /** For our own programs, never the library. Gives the way to let those signals end the process again. */
  onStopSignal(stop: () => void): () => void;
  /** The keyboard of this process's terminal. There is none for a job in the background, which a read would stop. */
  openKeyboard(): Promise<ReadStream | undefined>;
  /** Whether input is waiting on standard input by the time of `until`. It reads none of it. */
  hasUnreadInput(until: Promise<unknown>): Promise<boolean>;
};

/** The part of the platform that works in a state directory, and so may block on its disk. */
export type PrivateFiles = {
  /** These two make what is missing in the state directory, and throw if what is there is not this user's alone. */
  privateFile(path: string): void;
  privateFolder(stateDir: string, name: string): string;

  /** If not, a sandbox cannot shut one off by hiding a path. */
  areSocketsFiles: boolean;
  /** Sockets are named within a state directory. Only its owner can reach them. */
  socketFolder(stateDir: string): string;
  listen(server: Server, stateDir: string, name: string): void;
  connect(stateDir: string, name: string): Socket;
  hasSocket(stateDir: string, name: string): boolean;
  /** For a host that could not do it itself. */
  removeSocket(stateDir: string, name: string): void;
};
