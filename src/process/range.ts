import type {Identity, RangeIdentity} from '../outcome/facts.js';
import type {Reaped} from '../outcome/outcome.js';
import type {Row} from './table.js';

export const MAX_COMMAND_LENGTH = 500;

export type Member = Row & {command: string};

/** The live members. With a `doubt`, there may be more. */
export type ScanResult = {members: Member[]; doubt?: string};

/** What another process needs, to end a range just as its host would. */
export type KnownRange = RangeIdentity & {
  /** Where the program was started. */
  folder?: string;
  /** The process groups that held nothing but members at the time `at`, on the table's clock. */
  groups?: {ids: number[]; at: number};
};

/** A program and all its descendants, wherever they moved. */
export type Range = {
  readonly token: string;
  readonly evidence: string[];
  /** Its `members` are those that no look has shown to be gone. */
  readonly known: KnownRange;
  /** Whether a member is still found after its parent has gone, although no look has seen it. */
  readonly findsOrphans: boolean;
  /** Takes a child that was just spawned as the root. `release` undoes that. */
  adopt(pid: number): Promise<Identity | undefined>;
  release(): void;
  /** Whether it was a member, and no look has since shown that it is gone. */
  holds(process: Identity): boolean;
  /** Never rejects, but takes as long as the table does. */
  look(): Promise<ScanResult>;
  /** Signals those members whose identity still holds. Gives, by pid, `sent` or why not; one that has gone is absent. */
  signal(members: Member[], signal: NodeJS.Signals): Promise<Map<number, string>>;
  /** The processes of the last look that may be members, and are not shown to be. Never rejects. */
  suspects?(): Promise<Reaped[]>;
};
