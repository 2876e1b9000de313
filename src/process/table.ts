import type {Identity} from '../outcome/facts.js';

export type Row = Identity & {
  parent: number;
  group: number;
  session: number;
  /** False for a zombie. */
  alive: boolean;
  /** In an uninterruptible wait. */
  isStuck?: boolean;
  name: string;
  /** The range tokens that the process carries, where they were asked for. */
  marks: string[];
  /** It shows no environment, so its lack of a marker says nothing. */
  hidesMarks?: boolean;
};

/** A pid that is in neither has gone. */
export type Reading = {
  rows: Row[];
  unreadable: Map<number, string>;
  /** The rows were read with the listing itself, and none that had gone can have left a child unseen. */
  cameWithListing?: boolean;
};

/** Marks cost further reads, so they are read only for processes started at or after `since`. */
export type Interest = {since: number; tokens: ReadonlySet<string>};

/** The operating system's processes, one by one. `read` rejects when the table itself cannot be read. */
export type Processes = {
  /** For a person: what an empty range proves here. */
  readonly proves: string;
  /** The system withholds the environment of some programs, so a range is also watched while its turn runs. */
  readonly hidesMarks?: boolean;
  /** A warning, if the system hides processes that may be members. */
  readonly blindSpot?: string;
  /** The time on the clock that `startedAt` is read from. */
  now(): number;
  /** By how much a `startedAt` may be too early. */
  readonly startErrorMs?: number;
  /** Why this process may not read the table at all, with the fix. */
  obstacle?(): Promise<string | undefined>;
  read(pids: number[], interest?: Interest): Promise<Reading>;
  /** A negative pid is the group of that name, or where there are none, the process. */
  signal(pid: number, signal: NodeJS.Signals): void;
};

/** All of them, for a system on which a range has to be searched for. */
export type ProcessTable = Processes & {
  /** The kinds of mark that this table can see. */
  readonly sees: readonly string[];
  list(): Promise<number[]>;
  /** The command line, for people. It never holds the environment. */
  commandOf(row: Row): Promise<string>;
};
