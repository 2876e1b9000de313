// How everyone uses a state directory: a request waits out a lock, and no wait for the disk is without an end.
import {join} from 'node:path';
import {type Budget, shareOf} from '../base/budget.js';
import {type Latch, within} from '../base/clock.js';
import {BridgeError, messageOf} from '../base/errors.js';
import type {System} from '../process/system.js';
import {whileLocked} from '../store/retry.js';
import type {StateDir} from './state-dir.js';

const LOCK_MS = 3000;
const ANSWER_MS = 10_000;
/** For the rest of a large answer to leave a host whose call has ended. */
export const SENDING_MS = 10_000;
/** After a stop that brings no budget of its own. */
const GRACE_MS = 3000;

/** Where requests go: to a `JournalProcess` or, in a process that keeps no deadline, straight to a `StateDir`. */
export type Link = {ask(method: string, args: unknown[]): unknown; close(isLeaving?: boolean): Promise<void> | void};

export type Wait = {
  /** For a lock. The first try is made whatever it says. */
  lockMs?: number;
  /** The reply is awaited for as long as this is shut, and a little longer. Without it, for ten seconds. */
  until?: Latch<unknown>;
  /** Whoever asks has a limit of their own. */
  isBounded?: boolean;
};

/** An object's methods, as another process calls them. */
export type Remote<Target> = {
  [Name in keyof Target]: Target[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/** Each method rejects with `JOURNAL_UNAVAILABLE`. */
export type Journal = Remote<StateDir>;

export function journalClient(stateDir: string, link: Link, {clock}: System, wait: Wait = {}): Journal {
  const {lockMs = LOCK_MS, until, isBounded} = wait;

  async function replyTo(method: string, args: unknown[]): Promise<unknown> {
    const asked = link.ask(method, args);
    if (isBounded || !(asked instanceof Promise)) return asked;
    const reply = asked.then(value => ({value}));
    // A timer, since nothing else may be keeping this process alive.
    const early = until && !until.isOpen ? await within(clock, 2 ** 31 - 1, until.unless(reply)) : undefined;
    const answered = early ?? (await within(clock, until ? graceAfter(until) : ANSWER_MS, reply));
    if (!answered)
      throw new BridgeError(
        'JOURNAL_UNAVAILABLE',
        `${unanswered(stateDir)} Its disk may be frozen, or the limit too short.`,
      );
    return answered.value;
  }

  function request(method: string, args: unknown[]): Promise<unknown> {
    const end = clock.now() + lockMs;
    const mayWait = (): boolean => clock.now() < end && !until?.isOpen;
    return whileLocked(() => replyTo(method, args), clock, mayWait).catch(error => {
      throw explained(error, stateDir);
    });
  }

  return new Proxy({} as Journal, {
    get:
      (_, method: string) =>
      (...args: unknown[]) =>
        request(method, args),
  });
}

export function unanswered(stateDir: string): string {
  return `The journal in ${stateDir} has not answered in time.`;
}

function graceAfter({value}: Latch<unknown>): number {
  const budget = value as Budget | undefined;
  return budget ? budget.from + shareOf(budget, 'journal') - budget.clock.now() : GRACE_MS;
}

function explained(error: unknown, stateDir: string): BridgeError {
  if (error instanceof BridgeError && error.code === 'UNSUPPORTED')
    return new BridgeError('JOURNAL_UNAVAILABLE', `${error.message}.`);
  if (error instanceof BridgeError) return error;
  const message = `The journal ${join(stateDir, 'journal.sqlite')} cannot be used: ${messageOf(error)}. Mend that, or choose another --state-dir.`;
  return new BridgeError('JOURNAL_UNAVAILABLE', message);
}
