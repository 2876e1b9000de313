import pTimeout from 'p-timeout';

/** Injected, so that tests run hours in a millisecond. */
export type Clock = {
  /** Milliseconds on a clock that never steps back. */
  now(): number;
  /** Milliseconds since the epoch, for what other processes read. */
  date(): number;
  /** Runs `action` once, and returns the way to call it off. With `unref`, the wait does not keep the host alive. */
  after(ms: number, action: () => void, options?: {unref: boolean}): () => void;
};

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  date: () => Date.now(),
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
  // p-timeout makes an error that is never thrown here. Its stack trace was the largest cost when 500 calls ended together.
  const {stackTraceLimit} = Error;
  Reflect.set(Error, 'stackTraceLimit', 0);
  try {
    return pTimeout(work, {milliseconds: Math.max(1, ms), fallback: () => undefined, customTimers});
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise(resolve => clock.after(ms, resolve));
}

/** A promise, and the way to resolve it. */
export class Latch<T = void> {
  isOpen = false;
  value: T | undefined;
  readonly opened: Promise<T>;
  #waiters: Set<() => void> | undefined;
  // A method's type, so that a latch of any value can serve as a mere stop.
  #resolve: {resolve(value: T): void}['resolve'] = () => {};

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
    if (this.isOpen) return;
    this.isOpen = true;
    this.value = value;
    this.#resolve(value);
    for (const giveUp of this.#waiters ?? []) giveUp();
  }
}

/** Runs `work` with a latch that opens after `forMs`, or when `signal` aborts. It leaves no timer and no listener. */
export async function withStop<T>(
  clock: Clock,
  {forMs, signal}: {forMs?: number; signal?: AbortSignal},
  work: (stop: Latch) => Promise<T>,
): Promise<T> {
  const stop = new Latch();
  const giveUp = (): void => stop.open();
  const callOff = forMs === undefined ? undefined : clock.after(forMs, giveUp);
  signal?.addEventListener('abort', giveUp);
  if (signal?.aborted) giveUp();
  try {
    return await work(stop);
  } finally {
    callOff?.();
    signal?.removeEventListener('abort', giveUp);
  }
}

/** Runs each action at once, but a second after the one before at the earliest: for restarting what may die as it starts. */
export function onceASecond(clock: Clock): (action: () => unknown) => void {
  let next = Number.NEGATIVE_INFINITY;
  let callOff: (() => void) | undefined;
  return action => {
    const run = (): void => {
      next = clock.now() + 1000;
      action();
    };
    callOff?.();
    if (clock.now() >= next) run();
    else callOff = clock.after(next - clock.now(), run, {unref: true});
  };
}
