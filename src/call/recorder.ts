import {leftOf, shareOf, withinTicks} from '../base/budget.js';
import {within} from '../base/clock.js';
import {CallFailure} from '../base/errors.js';
import type {CallLog} from '../log/call-log.js';
import {ActivityWatch} from '../outcome/activity.js';
import type {Fact, RangeIdentity} from '../outcome/facts.js';
import type {Outcome} from '../outcome/outcome.js';
import {COMMANDS, STATES} from '../outcome/stages.js';
import {unanswered} from '../registry/journal-client.js';
import type {StoredCalls} from '../registry/stored-calls.js';
import type {CallState} from '../store/entry.js';
import type {Closing, NewWriter} from '../store/store.js';
import {Outbox, SMALL_BYTES} from './outbox.js';

/** The most streamed text that a killed host loses. */
const FLUSH_MS = 100;
/** How long a call waits for the journal before it starts something, and for a lock at its end. */
const WAIT_MS = 1000;
/** Beyond the budget, which the ladder may have used up. It is part of the 250 ms by which a call may be late. */
const OVERTIME_MS = 100;
const STATE_AFTER: Partial<Record<Fact['type'], CallState>> = {
  queued: 'queued',
  retry: 'queued',
  launch: 'starting',
  started: 'running',
  reviewing: 'reviewing',
};

/**
 * Observes one call, and decides when its facts go to the journal, and how long the call waits for that. It writes nothing
 * for a call that was not admitted.
 */
export class Recorder {
  readonly #calls: StoredCalls;
  readonly #log: CallLog;
  readonly #outbox: Outbox;
  readonly #activity: ActivityWatch;
  /** From the admission until the outcome. */
  #writer: NewWriter | undefined;
  #nextFlush: {at: number; callOff(): void} | undefined;

  constructor(calls: StoredCalls, log: CallLog) {
    this.#calls = calls;
    this.#log = log;
    this.#activity = new ActivityWatch(log.history);
    this.#outbox = new Outbox(calls, this.#activity);
    log.observe(fact => this.#observe(fact));
    // This host was frozen, and the stored outcome will be its outcome too.
    void this.#outbox.takenOver.opened.then(() =>
      log.fail(new CallFailure('CANCELLED', 'Another process has taken the call over.')),
    );
  }

  /** A call that can do without its record gets its row with the first write. */
  begin(writer: NewWriter): void {
    this.#writer = writer;
    this.#outbox.confirmedAt = writer.createdAt;
    if (writer.spec.needsRecord) this.#outbox.row = 'stored';
    // A launcher waits for its worker's first word.
    if (writer.host.isWorker) void this.#flush();
  }

  /** Whatever this bridge asks of the journal from now on finds the call's row. */
  announce(): void {
    if (this.#writer && this.#outbox.row === 'none') this.#outbox.sendNow(this.#writer).catch(() => this.#flushLater());
  }

  /** So that the range is on its way to the journal before it exists, and a call that was taken over starts none. */
  async beforeSpawn(): Promise<void> {
    // A long request would not fit into the pipe, and so be lost if this host were killed.
    if (this.#outbox.row !== 'none' || JSON.stringify(this.#writer?.spec ?? '').length > SMALL_BYTES)
      return this.#confirm();
    // Nobody can have taken it over, so the agent starts while the journal's process does.
    this.announce();
  }

  /** The host may have slept since the spawn. */
  async beforePrompt(): Promise<void> {
    if (this.#calls.system.clock.date() - this.#outbox.confirmedAt > WAIT_MS) await this.#confirm();
  }

  /** So that whoever has answered a question does not find it still pending. */
  async answerStored(): Promise<void> {
    await within(this.#calls.system.clock, WAIT_MS, this.#flush(WAIT_MS));
  }

  /** Resolves once the verdict is stored, or cannot be in time. */
  async verdictStored(): Promise<void> {
    const {budget} = this.#log;
    await within(budget.clock, budget.from + shareOf(budget, 'journal') - budget.clock.now(), this.#flush());
  }

  /** Stores the outcome, and gives another if that one counts. */
  async settle(outcome: Outcome, open: RangeIdentity[], kept?: Closing['kept']): Promise<Outcome | undefined> {
    const {budget} = this.#log;
    const writer = this.#writer;
    if (!writer) return undefined;
    this.#writer = undefined;
    this.#nextFlush?.callOff();
    const sending = this.#outbox.sendOutcome(writer, {outcome, open, kept}, Math.min(WAIT_MS, leftOf(budget)));
    this.#calls.stayFor(sending);
    const writing = sending.then(({reply}) => reply);
    // A row that is left open would show as running for as long as this host lives.
    const again = async (): Promise<unknown> =>
      (await this.#outbox.sendOutcome(writer, {outcome, open, kept}, 0)).reply;
    writing.catch(() => this.#outbox.row === 'stored' && this.#calls.failedWrites.retryLater(this, again));
    const counting = writing.then(async result => ({
      other: result === 'second' ? await this.#calls.outcome(writer.id, {isBounded: true}) : undefined,
    }));
    const written = await withinTicks({...budget, ms: budget.ms + OVERTIME_MS}, counting);
    if (written) return written.other;
    throw new Error(`${unanswered(this.#calls.folder)} It stores the outcome as soon as it can.`);
  }

  async #confirm(): Promise<void> {
    const ms = Math.min(WAIT_MS, (this.#writer?.spec.timeoutMs ?? 0) / 10);
    await within(this.#calls.system.clock, ms, this.#log.decided.unless(this.#flush(ms)));
  }

  async #flush(lockMs = 0): Promise<void> {
    if (this.#writer) await this.#outbox.store(this.#writer, lockMs).catch(() => this.#flushLater());
  }

  #flushLater(): void {
    if (this.#writer) this.#calls.failedWrites.retryLater(this, () => this.#flush());
  }

  #observe(fact: Fact): void {
    const {batch, progress} = this.#outbox;
    batch.add(fact);
    this.#activity.add(fact);
    if (fact.type === 'spawned' && !this.#log.history.stage.process.isCommand) progress.agentPid = fact.pid;
    const state = this.#log.history.isDecided ? 'stopping' : (stateAfter(fact) ?? progress.state);
    const isNews = state !== progress.state || fact.type === 'question' || fact.type === 'reviewed';
    progress.state = state;
    // `verdictStored` is about to flush.
    const isVerdict = this.#log.history.verdict !== undefined;
    if (isNews && !isVerdict) void this.#flush();
    // The steps of a teardown can wait, since the outcome is seldom far behind.
    else this.#flushIn(state !== 'stopping' || fact.type === 'text' ? FLUSH_MS : WAIT_MS, fact.at);
  }

  #flushIn(ms: number, now = this.#log.elapsedMs): void {
    const {clock} = this.#calls.system;
    const at = now + ms;
    if (!this.#writer || (this.#nextFlush && this.#nextFlush.at <= at)) return;
    const flush = (): void => {
      this.#nextFlush = undefined;
      if (this.#outbox.unanswered === 0) return void this.#flush();
      // A journal that does not answer is not sent the same rows ten times a second.
      void this.#outbox.cutRows();
      this.#flushIn(FLUSH_MS);
    };
    this.#nextFlush?.callOff();
    this.#nextFlush = {at, callOff: clock.after(ms, flush, {unref: true})};
  }
}

function stateAfter(fact: Fact): CallState | undefined {
  if (fact.type === 'stage') return STATES[fact.name];
  if (fact.type === 'command') return COMMANDS[fact.stage].state;
  return fact.type === 'launch' && fact.isCommand ? undefined : STATE_AFTER[fact.type];
}
