import type {System} from '../process/system.js';
import type {Outcome} from '../settlement/outcome.js';

/** A place among the calls that may run at once. `release` also gives up a place in the queue. */
export type Slot = {isGranted: boolean; granted: Promise<void>; release(): void};

/** Keeps a call's record. Nothing in it rejects, and each wait is bounded or ends with the verdict. */
export type Keeper = {
  /** Gives the outcome if the id is another call's. To refuse the call, it adds a verdict. */
  admit(): Promise<Outcome | undefined>;
  beforeSpawn(): Promise<void>;
  /** Gives the outcome that counts. */
  settle(outcome: Outcome, withinMs: number): Promise<Outcome>;
};

/** What the bridge gives a call. */
export type Surroundings = {system: System; keeper?: Keeper; takeSlot(): Slot};
