import type {Clock} from '../base/clock.js';
import type {CallLog} from '../log/call-log.js';
import type {Untimed} from '../outcome/facts.js';
import type {Spec} from '../request/spec.js';
import type {Scope} from './scope.js';

type Account = 'deadline' | 'wait';

/** A call's time, each moment of which counts against one of two limits: `maxWaitMs` while it waits, if it has that, and else `timeoutMs`. */
export class CallTime {
  readonly #limits: Record<Account, number | undefined>;
  readonly #spent: Record<Account, number>;
  readonly #log: CallLog;
  readonly #clock: Clock;
  #account: Account = 'deadline';
  #since: number;
  /** Its reviewers may wait side by side. */
  #waits = 0;
  #callOff: (() => void) | undefined;

  /** `waitedMs` is its time in a batch's queue. */
  constructor({timeoutMs, maxWaitMs}: Spec, log: CallLog, clock: Clock, waitedMs = 0) {
    this.#limits = {deadline: timeoutMs, wait: maxWaitMs};
    this.#spent = {deadline: 0, wait: waitedMs};
    this.#log = log;
    this.#clock = clock;
    this.#since = clock.now();
  }

  leftOf(account: Account): number {
    const running = account === this.#account ? this.#clock.now() - this.#since : 0;
    return (this.#limits[account] ?? 0) - this.#spent[account] - running;
  }

  /** Until `stop`, a timer is added to the facts when a limit is reached: also after a stage's own verdict, so that no other follows. */
  start(): void {
    const reason = this.#account;
    const timer = {type: 'timer', reason, afterMs: this.#limits[reason] ?? 0} as const;
    const expire = (): unknown => this.#log.addAfterCatchingUp(() => [timer], -this.leftOf(reason));
    this.#callOff = this.#clock.after(this.leftOf(reason), expire);
  }

  stop(): void {
    this.#callOff?.();
    this.#callOff = undefined;
  }

  async waiting<T>(work: Promise<T>): Promise<T> {
    if (this.#limits.wait === undefined) return work;
    if (this.#waits++ === 0) this.#switchTo('wait');
    return work.finally(() => --this.#waits === 0 && this.#switchTo('deadline'));
  }

  #switchTo(account: Account): void {
    const now = this.#clock.now();
    this.#spent[this.#account] += now - this.#since;
    [this.#account, this.#since] = [account, now];
    if (!this.#callOff) return;
    this.stop();
    this.start();
  }
}

/** Sees to it that a verdict comes when the time is up, or the caller's signal aborts. A reviewer's comes from the call around it. */
export async function keepDeadline(scope: Scope): Promise<void> {
  const {call, log} = scope;
  const {signal} = call.task;
  if (!call.beginning.parent) {
    call.time.start();
    scope.defer(() => call.time.stop());
  }
  // The caller gets its handle, and can listen, before anything happens.
  await Promise.resolve();
  const onAbort = (): void => {
    const fact = factOfAbort(signal, log.elapsedMs);
    if (fact.type === 'timer') void log.addAfterCatchingUp(() => [fact]);
    else log.add(fact);
  };
  signal?.addEventListener('abort', onAbort);
  scope.defer(() => signal?.removeEventListener('abort', onAbort));
  if (signal?.aborted) onAbort();
}

export function factOfAbort(signal: AbortSignal | undefined, afterMs: number): Untimed {
  return signal?.reason?.name === 'TimeoutError' ? {type: 'timer', reason: 'deadline', afterMs} : {type: 'cancel'};
}
