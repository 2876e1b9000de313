import type {CallEvent} from '../log/events.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Latch} from '../time/clock.js';

/** What can be done with a call. `LocalCall` does it in this process, and `RemoteCall` through the journal and a socket. */
export type CallControl = {
  /** Gives the outcome, or `undefined` once `stop` opens. That leaves the call alone, and no listener on it. */
  follow(stop: Latch<unknown>, onEvent?: (event: CallEvent) => void): Promise<Outcome | undefined>;
  /** Whether the call took the text. */
  steer(text: string): boolean | Promise<boolean>;
  /** Whether this was the first answer to a question that was open. */
  answer(requestId: string, allowed: boolean, ranges?: unknown[]): Promise<boolean>;
  cancel(): void | Promise<void>;
};
