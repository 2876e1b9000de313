import type {Severity} from '../outcome.js';

/** What a stage's rules have to know of the call around it. */
export type Context = {
  hasSchema(): boolean;
  /** Another agent waits to take over. */
  hasSuccessor(): boolean;
  /** Why the budget is used up, if it is. */
  overrun(): string | undefined;
  /** A stage of this kind has failed the very same files in an earlier round. */
  hasFailedBefore(): boolean;
  failOn(): Severity | undefined;
};
