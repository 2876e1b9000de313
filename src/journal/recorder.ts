import type {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import {messageOf} from '../settlement/errors.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Admitted} from './admission.js';
import {Batch} from './batch.js';
import type {CallHost, CallState} from './entry.js';
import {type Journal, type Patience, unrecorded} from './journal.js';
import {OpenRanges} from './open-ranges.js';
import {pruneFacts} from './prune.js';
import {type Store, toJson} from './store.js';

/** The most streamed text that a killed host loses. */
const FLUSH_MS = 100;
const RETRY_MS = 500;
const LATE_TRIES = 1200;
/** While the journal takes nothing, frames and text beyond this are not held for it. */
const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;
const ROW_LENGTH = 1024 * 1024;
const BULK = new Set<Fact['type']>(['frame-in', 'frame-out', 'text']);
const STATE_AFTER: Partial<Record<Fact['type'], CallState>> = {
  queued: 'queued',
  retry: 'queued',
  launch: 'starting',
  started: 'running',
};
const PRUNE_EVERY_CALLS = 64;
const PRUNE_AFTER_BYTES = 8 * 1024 * 1024;

/** Writes one call to the journal. What cannot be written now is kept, and goes with the next write. */
export class Recorder {
  readonly #journal: Journal;
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #createdAt = Date.now();
  readonly #batch = new Batch();
  readonly #ranges = new OpenRanges();
  readonly #stopObserving: () => void;
  #wasTakenOver = false;
  #host: CallHost | undefined;
  #seq: number | undefined;
  #state: CallState = 'starting';
  #agentPid: number | undefined;
  #backlog: string[] = [];
  #backlogBytes = 0;
  #writtenBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(journal: Journal, plan: Plan, log: CallLog) {
    this.#journal = journal;
    this.#plan = plan;
    this.#log = log;
    this.#stopObserving = log.observe(fact => this.#observe(fact));
  }

  /** Without a number, the call's row is made by its first write. */
  begin({host, seq}: Admitted): void {
    this.#host = host;
    this.#seq = seq;
    // A launcher waits for its worker's first word.
    if (host.isWorker) void this.flush({ms: 0});
  }

  /** Writes what is due. If that fails, it goes on trying by itself. */
  async flush(patience: Patience): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#host) return;
    this.#seal();
    try {
      const isOurs = await this.#write(
        (store, seq) => store.append(seq, this.#backlog, this.#state, this.#agentPid),
        patience,
      );
      if (isOurs || this.#wasTakenOver) return;
      // This host was frozen, and the stored outcome will be its outcome too.
      this.#wasTakenOver = true;
      this.#log.add({type: 'cancel', message: 'Another process has taken the call over.'});
    } catch {
      this.#flushIn(RETRY_MS);
    }
  }

  /** Stores the outcome, and gives the one that counts. Failure costs a warning. */
  async settle(outcome: Outcome, patience: Patience): Promise<Outcome> {
    const host = this.#host;
    this.abandon();
    if (!host) return outcome;
    this.#seal();
    const write = (wait: Patience): Promise<Outcome> =>
      this.#write((store, seq) => store.settle(seq, this.#backlog, outcome, this.#ranges.values()), wait, host);
    try {
      const stored = await write(patience);
      this.#pruneIfDue();
      return stored;
    } catch (error) {
      // A row that is left open would show as running for as long as this host lives.
      const retry = (left: number): void => {
        if (left > 0) setTimeout(() => write({ms: 0}).catch(() => retry(left - 1)), RETRY_MS).unref();
      };
      if (this.#seq !== undefined) retry(LATE_TRIES);
      return unrecorded(outcome, error);
    }
  }

  /** Writes nothing more. */
  abandon(): void {
    this.#host = undefined;
    this.#stopObserving();
    clearTimeout(this.#timer);
  }

  #observe(fact: Fact): void {
    this.#batch.add(fact);
    this.#ranges.add(fact);
    if (fact.type === 'spawned' && this.#state !== 'preparing') this.#agentPid = fact.pid;
    const next = fact.type === 'launch' && fact.prepare ? 'preparing' : STATE_AFTER[fact.type];
    const state = this.#log.arbiter.isDecided ? 'stopping' : (next ?? this.#state);
    const isNews = state !== this.#state;
    this.#state = state;
    // So the verdict is written before anyone hears of it, and before teardown.
    if (isNews) void this.flush({ms: 0});
    else this.#flushIn(FLUSH_MS);
  }

  #flushIn(ms: number): void {
    if (this.#host) this.#timer ??= setTimeout(() => this.flush({ms: 0}), ms).unref();
  }

  #seal(): void {
    const isFull = this.#backlogBytes > MAX_BACKLOG_BYTES;
    const facts = this.#batch.take().filter(fact => !(isFull && BULK.has(fact.type)));
    for (const json of rowsOf(facts)) {
      this.#backlog.push(json);
      this.#backlogBytes += json.length;
    }
  }

  #write<T>(work: (store: Store, seq: number) => T, patience: Patience, host = this.#host as CallHost): Promise<T> {
    return this.#journal.use(store => {
      const [seq, result] = store.transaction((): [number, T] => {
        // Looked up each time, since the journal may have been made anew.
        const number = store.numberOf(this.#plan.id, host) ?? store.insert(this.#plan, host, this.#createdAt);
        return [number, work(store, number)];
      });
      this.#seq = seq;
      this.#writtenBytes += this.#backlogBytes;
      this.#backlog = [];
      this.#backlogBytes = 0;
      return result;
    }, patience);
  }

  #pruneIfDue(): void {
    if ((this.#seq ?? 0) % PRUNE_EVERY_CALLS !== 0 && this.#writtenBytes < PRUNE_AFTER_BYTES) return;
    // If the journal is busy, a later call prunes.
    this.#journal.use(pruneFacts, {ms: 0}).catch(() => {});
  }
}

/** JSON arrays. A row is copied several times on its way to the disk, so long facts do not share one. */
function* rowsOf(facts: Fact[]): Generator<string> {
  let row = '';
  for (const fact of facts) {
    row += `${row ? ',' : '['}${serialised(fact)}`;
    if (row.length < ROW_LENGTH) continue;
    yield `${row}]`;
    row = '';
  }
  if (row) yield `${row}]`;
}

function serialised(fact: Fact): string {
  try {
    const json = toJson(fact);
    // The write blocks the host, and so its teardown. The answer and the outcome still hold the words.
    return json.length > MAX_BACKLOG_BYTES && BULK.has(fact.type) ? omitted(fact, 'it is larger than 32 MiB') : json;
  } catch (error) {
    // JSON.parse takes deeper nesting than JSON.stringify does.
    return omitted(fact, messageOf(error));
  }
}

function omitted({type, at}: Fact, why: string): string {
  return toJson({type: 'caveat', at, message: `A ${type} fact was not recorded: ${why}`});
}
