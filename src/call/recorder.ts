import {Batch} from '../journal/backlog.js';
import type {LockWait} from '../journal/connection.js';
import type {CallState, Progress} from '../journal/entry.js';
import type {Writer} from '../journal/store.js';
import type {CallLog} from '../log/call-log.js';
import type {StoredCalls} from '../remote/stored-calls.js';
import {CallFailure} from '../settlement/errors.js';
import type {Fact, RangeIdentity} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {leftOf} from '../time/budget.js';

/** The most streamed text that a killed host loses. */
const FLUSH_MS = 100;
const RETRY_MS = 500;
const LATE_TRIES = 1200;
/** How long a call waits for a lock, before a spawn and at its end. */
const LOCK_WAIT_MS = 1000;
const STATE_AFTER: Partial<Record<Fact['type'], CallState>> = {
  queued: 'queued',
  retry: 'queued',
  launch: 'starting',
  started: 'running',
};

/** Observes one call, and decides when its facts go to the journal. It writes nothing for a call that was not admitted. */
export class Recorder {
  readonly #calls: StoredCalls;
  readonly #log: CallLog;
  readonly #batch = new Batch();
  readonly #progress: Progress = {state: 'starting'};
  #writer: Required<Writer> | undefined;
  #hasRow = false;
  #wasTakenOver = false;
  #callOffFlush: (() => void) | undefined;

  constructor(calls: StoredCalls, log: CallLog) {
    this.#calls = calls;
    this.#log = log;
    log.observe(fact => this.#observe(fact));
  }

  /** A call that can do without its record gets its row with the first write. */
  begin(writer: Required<Writer>): void {
    this.#writer = writer;
    this.#hasRow = writer.spec.needsRecord;
    // A launcher waits for its worker's first word.
    if (writer.host.isWorker) void this.flush();
  }

  /** So that recovery knows of a range before it exists. */
  beforeSpawn(): Promise<void> {
    const ms = Math.min(LOCK_WAIT_MS, (this.#writer?.spec.timeoutMs ?? 0) / 10);
    return this.flush({ms, until: this.#log.decided});
  }

  /** Writes what is due. If that fails, it goes on trying by itself. */
  async flush(wait: LockWait = {ms: 0}): Promise<void> {
    this.#callOffFlush?.();
    this.#callOffFlush = undefined;
    if (!this.#writer) return;
    try {
      const isOurs = await this.#calls.store.append(this.#writer, this.#batch.take(), this.#progress, wait);
      this.#hasRow = true;
      if (isOurs || this.#wasTakenOver) return;
      // This host was frozen, and the stored outcome will be its outcome too.
      this.#wasTakenOver = true;
      this.#log.fail(new CallFailure('CANCELLED', 'Another process has taken the call over.'));
    } catch {
      this.#flushIn(RETRY_MS);
    }
  }

  /** Stores the outcome, and gives the one that counts. Nothing is written after this. */
  async settle(outcome: Outcome, open: RangeIdentity[]): Promise<Outcome | undefined> {
    const {store, system} = this.#calls;
    const writer = this.#writer;
    if (!writer) return undefined;
    await system.timeSlice.settle();
    this.#writer = undefined;
    this.#callOffFlush?.();
    const write = (ms: number): Promise<Outcome | undefined> =>
      store.settle(writer, {facts: this.#batch.take(), outcome, open}, {ms});
    // A row that is left open would show as running for as long as this host lives.
    const tryAgain = (left: number): void => {
      if (left > 0) system.clock.after(RETRY_MS, () => write(0).catch(() => tryAgain(left - 1)), {unref: true});
    };
    try {
      return await write(Math.min(LOCK_WAIT_MS, leftOf(this.#log.budget)));
    } catch (error) {
      if (this.#hasRow) tryAgain(LATE_TRIES);
      throw error;
    }
  }

  #observe(fact: Fact): void {
    const progress = this.#progress;
    this.#batch.add(fact);
    if (fact.type === 'spawned' && progress.state !== 'preparing') progress.agentPid = fact.pid;
    const next = fact.type === 'launch' && fact.prepare ? 'preparing' : STATE_AFTER[fact.type];
    const state = this.#log.arbiter.isDecided ? 'stopping' : (next ?? progress.state);
    const isNews = state !== progress.state;
    progress.state = state;
    // So the verdict is written before anyone hears of it, and before teardown.
    if (isNews) void this.flush();
    else this.#flushIn(FLUSH_MS);
  }

  #flushIn(ms: number): void {
    if (this.#writer) this.#callOffFlush ??= this.#calls.system.clock.after(ms, () => this.flush(), {unref: true});
  }
}
