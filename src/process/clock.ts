import pTimeout from 'p-timeout';

/** Injected, so that tests run hours in a millisecond. */
export type Clock = {
  /** Milliseconds on a clock that never steps back. */
  now(): number;
  /** Runs `action` once, and returns the way to call it off. With `unref`, the wait does not keep the host alive. */
  after(ms: number, action: () => void, options?: {unref: boolean}): () => void;
};

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, action, options) {
    let timer: NodeJS.Timeout;
    const arm = (left: number): void => {
      timer = left > MAX_TIMER_MS ? setTimeout(arm, MAX_TIMER_MS, left - MAX_TIMER_MS) : setTimeout(action, left);
      if (options?.unref) timer.unref();
    };
    arm(Math.max(0, ms));
    return () => clearTimeout(timer);
  },
};

/** The value of `work`, or `undefined` if it takes longer than `ms`. A late rejection is absorbed. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  const customTimers = {
    setTimeout: (action: () => void, delay: number) => clock.after(delay, action),
    clearTimeout: (callOff?: () => void) => callOff?.(),
  } as unknown as {setTimeout: typeof setTimeout; clearTimeout: typeof clearTimeout};
  return pTimeout(work, {milliseconds: Math.max(1, ms), fallback: () => undefined, customTimers});
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise(resolve => clock.after(ms, resolve));
}

/** A promise, and the way to resolve it. */
export class Latch<T = void> {
  isOpen = false;
  readonly opened: Promise<T>;
  #waiters: Set<() => void> | undefined;
  #resolve: (value: T) => void = () => {};

  constructor() {
    this.opened = new Promise(resolve => {
      this.#resolve = resolve;
    });
  }

  /** The value of `work`, unless this opens first. Unlike a race with `opened`, it leaves nothing behind for each use. */
  unless<Value>(work: Promise<Value>): Promise<Value | undefined> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => resolve(undefined);
      if (this.isOpen) giveUp();
      this.#waiters ??= new Set();
      this.#waiters.add(giveUp);
      work.then(resolve, reject).finally(() => this.#waiters?.delete(giveUp));
    });
  }

  open(value: T): void {
    this.isOpen = true;
    this.#resolve(value);
    for (const giveUp of this.#waiters ?? []) giveUp();
  }
}
