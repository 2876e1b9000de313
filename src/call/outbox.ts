import {setImmediate as nextTurn} from 'node:timers/promises';
import {Latch} from '../base/clock.js';
import {errnoOf} from '../base/errors.js';
import type {ActivityWatch} from '../outcome/activity.js';
import type {Journal} from '../registry/journal-client.js';
import type {StoredCalls} from '../registry/stored-calls.js';
import {Backlog, sendable} from '../store/backlog.js';
import {Batch} from '../store/batch.js';
import type {Progress} from '../store/entry.js';
import type {Closing, Store, Writer} from '../store/store.js';

/** This much fits into the pipe. It is sent again with each write until it is confirmed, so no write waits for another. */
export const SMALL_BYTES = 64 * 1024;

/** Gets one call's facts to the journal: each once and in order, without a stall, whichever writes fail. */
export class Outbox {
  readonly batch = new Batch();
  readonly progress: Progress = {state: 'starting'};
  /** Opens when the journal says that another process has settled the call. */
  readonly takenOver = new Latch();
  /** `sent`: the journal may have the call's row, and so another process may have settled it. */
  row: 'none' | 'sent' | 'stored' = 'none';
  /** When the call was last known to be unsettled. A date, since that also moves while the machine is suspended. */
  confirmedAt = 0;
  unanswered = 0;
  readonly #calls: StoredCalls;
  readonly #activity: ActivityWatch;
  readonly #backlog = new Backlog();
  #largeWrite: Promise<void> | undefined;

  constructor(calls: StoredCalls, activity: ActivityWatch) {
    this.#calls = calls;
    this.#activity = activity;
  }

  /** Sends the first facts before it returns. */
  sendNow(writer: Writer): Promise<void> {
    this.#backlog.add(this.batch.take());
    this.#backlog.cut();
    return this.#append(writer, 0);
  }

  /** Resolves when all facts so far are stored, however long that takes. */
  async store(writer: Writer, lockMs: number): Promise<void> {
    await this.#storeLargeRows(writer, lockMs);
    await this.#append(writer, lockMs);
  }

  /** Resolves when the last facts and the outcome have been sent. */
  async sendOutcome(
    writer: Writer,
    {outcome, ...ranges}: Pick<Closing, 'outcome' | 'open' | 'kept'>,
    lockMs: number,
  ): Promise<{reply: Promise<ReturnType<Store['settle']>>}> {
    await this.#storeLargeRows(writer, lockMs);
    if (outcome.text.length > SMALL_BYTES) await this.#calls.system.timeSlice.record();
    const closing = {...this.#backlog.head, ...sendable(outcome), ...ranges};
    return {reply: this.#write(writer, lockMs, (store, as) => store.settle(as, closing))};
  }

  /** Turns facts into rows, whose size has a limit. A long fact takes many turns of the event loop. */
  async cutRows(): Promise<void> {
    // Twice, so that timers run between this and the parsing of a frame.
    await nextTurn();
    await nextTurn();
    this.#backlog.add(this.batch.take());
    while (this.#backlog.cut()) await this.#calls.system.timeSlice.record();
  }

  /** Leaves few enough rows to go with one more write. */
  async #storeLargeRows(writer: Writer, lockMs: number): Promise<void> {
    const writeSome = async (): Promise<void> => {
      await this.#calls.system.timeSlice.record();
      await this.#append(writer, lockMs).finally(() => {
        this.#largeWrite = undefined;
      });
    };
    await this.cutRows();
    while (this.#backlog.bytes > SMALL_BYTES) {
      this.#largeWrite ??= writeSome();
      await this.#largeWrite;
    }
  }

  async #append(writer: Writer, lockMs: number): Promise<void> {
    if (this.row === 'none') this.row = 'sent';
    const {head} = this.#backlog;
    const sentAt = this.#calls.system.clock.date();
    this.unanswered++;
    const appending = this.#write(writer, lockMs, (store, as) =>
      store.append(as, head, {...this.progress, activity: this.#activity.now}),
    );
    const isOurs = await appending.finally(() => this.unanswered--);
    this.#backlog.confirm(head);
    this.row = 'stored';
    if (isOurs) this.confirmedAt = sentAt;
    else this.takenOver.open();
  }

  /** The request, whose prompt may be long, goes along only while the journal may have no row. */
  async #write<T>(writer: Writer, lockMs: number, write: (store: Journal, as: Writer) => Promise<T>): Promise<T> {
    const store = this.#calls.waiting({lockMs, isBounded: true});
    if (this.row !== 'stored') return write(store, writer);
    return write(store, {...writer, spec: undefined}).catch(error => {
      // The state directory has been deleted.
      if (errnoOf(error) === 'INVALID_REQUEST') return write(store, writer);
      throw error;
    });
  }
}
