import type {Identity} from '../settlement/facts.js';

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

/** The operating system's processes. `list` and `read` reject when the table itself cannot be read. */
export type ProcessTable = {
  /** The kinds of mark that this table can see. */
  readonly sees: readonly string[];
  /** A warning, if the system hides processes that may be members. */
  readonly blindSpot?: string;
  /** The time on the clock that `startedAt` is read from. */
  now(): number;
  list(): Promise<number[]>;
  read(pids: number[], interest?: Interest): Promise<Reading>;
  /** The command line, for people. It never holds the environment. */
  commandOf(row: Row): Promise<string>;
  signal(pid: number, signal: NodeJS.Signals): void;
};
