import {setImmediate as nextTurn} from 'node:timers/promises';
import {Backlog, sendable} from '../journal/backlog.js';
import {Batch} from '../journal/batch.js';
import type {CallState, Progress} from '../journal/entry.js';
import type {Writer} from '../journal/store.js';
import type {CallLog} from '../log/call-log.js';
import {type Journal, tryLater, unanswered} from '../remote/journal-client.js';
import type {StoredCalls} from '../remote/stored-calls.js';
import {CallFailure, errnoOf} from '../settlement/errors.js';
import type {Fact, RangeIdentity} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {leftOf, shareOf, withinTicks} from '../time/budget.js';
import {within} from '../time/clock.js';

/** The most streamed text that a killed host loses. */
const FLUSH_MS = 100;
const RETRY_MS = 500;
const LATE_TRIES = 1200;
/** How long a call waits for the journal before it starts something, and for a lock at its end. */
const WAIT_MS = 1000;
/** Beyond the budget, which the ladder may have used up. It is part of the 250 ms by which a call may be late. */
const OVERTIME_MS = 100;
/** Up to this much is sent again with each write until it is confirmed, so that no write waits for another. */
const SMALL_BYTES = 64 * 1024;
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
  readonly #backlog = new Backlog();
  readonly #progress: Progress = {state: 'starting'};
  #writer: Required<Writer> | undefined;
  /** `sent`: the journal may have the call's row, and so another process may have settled it. */
  #row: 'none' | 'sent' | 'stored' | 'taken-over' = 'none';
  /** A date, since that also moves while the machine is suspended. */
  #confirmedAt = 0;
  #unanswered = 0;
  #isSettling = false;
  #largeWrite: Promise<void> | undefined;
  #nextFlush: {at: number; callOff(): void} | undefined;

  constructor(calls: StoredCalls, log: CallLog) {
    this.#calls = calls;
    this.#log = log;
    log.observe(fact => this.#observe(fact));
  }

  /** A call that can do without its record gets its row with the first write. */
  begin(writer: Required<Writer>): void {
    this.#writer = writer;
    this.#confirmedAt = writer.createdAt;
    if (writer.spec.needsRecord) this.#row = 'stored';
    // A launcher waits for its worker's first word.
    if (writer.host.isWorker) void this.#flush();
  }

  /** Whatever this bridge asks of the journal from now on finds the call's row. */
  announce(): void {
    if (this.#row === 'none') this.#append(0).catch(() => {});
  }

  /** So that the range is on its way to the journal before it exists, and a call that was taken over starts none. */
  async beforeSpawn(): Promise<void> {
    // A long request would not fit into the pipe, and so be lost if this host were killed.
    if (this.#row !== 'none' || JSON.stringify(this.#writer?.spec ?? '').length > SMALL_BYTES) return this.#confirm();
    // Nobody can have taken it over, so the agent starts while the journal process does.
    this.#backlog.add(this.#batch.take());
    this.#backlog.cut();
    this.#append(0).catch(() => this.#flushIn(RETRY_MS));
  }

  /** The host may have slept since the spawn. */
  async beforePrompt(): Promise<void> {
    if (this.#calls.system.clock.date() - this.#confirmedAt > WAIT_MS) await this.#confirm();
  }

  /** Resolves once the verdict is stored, or cannot be in time. */
  async verdictStored(): Promise<void> {
    const {budget} = this.#log;
    await within(budget.clock, budget.from + shareOf(budget, 'journal') - budget.clock.now(), this.#flush());
  }

  /** Stores the outcome, and gives another if that one counts. Nothing is written after this. */
  async settle(outcome: Outcome, open: RangeIdentity[]): Promise<Outcome | undefined> {
    const {clock, timeSlice} = this.#calls.system;
    const {budget} = this.#log;
    const writer = this.#writer;
    if (!writer) return undefined;
    this.#isSettling = true;
    this.#nextFlush?.callOff();
    const send = async (lockMs: number): Promise<{reply: Promise<string>}> => {
      await this.#storeLargeRows(lockMs);
      if (outcome.text.length > SMALL_BYTES) await timeSlice.record();
      const closing = {...this.#backlog.head, ...sendable(outcome), open};
      return {reply: this.#write(lockMs, (store, as) => store.settle(as, closing))};
    };
    const sending = send(Math.min(WAIT_MS, leftOf(budget)));
    this.#calls.stayFor(sending);
    const writing = sending.then(({reply}) => reply);
    // A row that is left open would show as running for as long as this host lives.
    writing.catch(() => this.#row === 'stored' && tryLater(clock, LATE_TRIES, async () => (await send(0)).reply));
    const counting = writing.then(async result => ({
      other: result === 'second' ? await this.#calls.outcome(writer.id, {isBounded: true}) : undefined,
    }));
    const written = await withinTicks({...budget, ms: budget.ms + OVERTIME_MS}, counting);
    if (written) return written.other;
    throw new Error(`${unanswered(this.#calls.folder)} It stores the outcome as soon as it can.`);
  }

  /** The request, whose prompt may be long, goes along only while the journal may have no row. */
  async #write<Result>(lockMs: number, write: (store: Journal, as: Writer) => Promise<Result>): Promise<Result> {
    const store = this.#calls.waiting({lockMs, isBounded: true});
    const writer = this.#writer as Writer;
    if (this.#row !== 'stored') return write(store, writer);
    return write(store, {...writer, spec: undefined}).catch(error => {
      // The state directory has been deleted.
      if (errnoOf(error) === 'INVALID_REQUEST') return write(store, writer);
      throw error;
    });
  }

  async #confirm(): Promise<void> {
    const ms = Math.min(WAIT_MS, (this.#writer?.spec.timeoutMs ?? 0) / 10);
    await within(this.#calls.system.clock, ms, this.#log.decided.unless(this.#flush(ms)));
  }

  /** Writes what is due, however long that takes. If it fails, it goes on trying by itself. */
  async #flush(lockMs = 0): Promise<void> {
    if (!this.#writer) return;
    try {
      await this.#storeLargeRows(lockMs);
      await this.#append(lockMs);
    } catch {
      this.#flushIn(RETRY_MS);
    }
  }

  /** A long fact takes many turns of the event loop. */
  async #cutRows(): Promise<void> {
    // Twice, so that timers run between this and the parsing of a frame.
    await nextTurn();
    await nextTurn();
    this.#backlog.add(this.#batch.take());
    while (this.#backlog.cut()) await this.#calls.system.timeSlice.record();
  }

  /** Leaves few enough rows to go with one more write. */
  async #storeLargeRows(lockMs: number): Promise<void> {
    await this.#cutRows();
    while (this.#backlog.bytes > SMALL_BYTES) {
      const write = (): Promise<void> => this.#append(lockMs);
      this.#largeWrite ??= this.#calls.system.timeSlice
        .record()
        .then(write)
        .finally(() => {
          this.#largeWrite = undefined;
        });
      await this.#largeWrite;
    }
  }

  async #append(lockMs: number): Promise<void> {
    if (!this.#writer) return;
    if (this.#row === 'none') this.#row = 'sent';
    const {head} = this.#backlog;
    const sentAt = this.#calls.system.clock.date();
    this.#unanswered++;
    const appending = this.#write(lockMs, (store, as) => store.append(as, head, this.#progress));
    const isOurs = await appending.finally(() => this.#unanswered--);
    this.#backlog.confirm(head);
    this.#confirmedAt = sentAt;
    if (this.#row === 'taken-over') return;
    this.#row = isOurs ? 'stored' : 'taken-over';
    // This host was frozen, and the stored outcome will be its outcome too.
    if (!isOurs) this.#log.fail(new CallFailure('CANCELLED', 'Another process has taken the call over.'));
  }

  #observe(fact: Fact): void {
    const progress = this.#progress;
    this.#batch.add(fact);
    if (fact.type === 'spawned' && progress.state !== 'preparing') progress.agentPid = fact.pid;
    const next = fact.type === 'launch' && fact.prepare ? 'preparing' : STATE_AFTER[fact.type];
    const state = this.#log.arbiter.isDecided ? 'stopping' : (next ?? progress.state);
    const isNews = state !== progress.state;
    progress.state = state;
    // `verdictStored` is about to flush.
    const isVerdict = this.#log.arbiter.verdict !== undefined && !this.#log.arbiter.retry;
    if (isNews && !isVerdict) void this.#flush();
    // The steps of a teardown can wait, since the outcome is seldom far behind.
    else this.#flushIn(state !== 'stopping' || fact.type === 'text' ? FLUSH_MS : WAIT_MS, fact.at);
  }

  #flushIn(ms: number, now = this.#log.elapsedMs): void {
    const {clock} = this.#calls.system;
    const at = now + ms;
    if (!this.#writer || this.#isSettling || (this.#nextFlush && this.#nextFlush.at <= at)) return;
    const flush = (): void => {
      this.#nextFlush = undefined;
      if (this.#unanswered === 0) return void this.#flush();
      // A journal that does not answer is not sent the same rows ten times a second.
      void this.#cutRows();
      this.#flushIn(FLUSH_MS);
    };
    this.#nextFlush?.callOff();
    this.#nextFlush = {at, callOff: clock.after(ms, flush, {unref: true})};
  }
}
