import {type CallEvent, narrator} from '../call/events.js';
import type {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import type {Keeper} from '../call/surroundings.js';
import {hostOf} from '../process/host.js';
import {newToken} from '../process/marks.js';
import type {System} from '../process/system.js';
import {Arbiter} from '../settlement/arbiter.js';
import {messageOf} from '../settlement/errors.js';
import type {FailureCode, Outcome} from '../settlement/outcome.js';
import type {Archive} from './archive.js';
import {type Entry, fingerprintOf} from './entry.js';
import {Recorder} from './recorder.js';

/** How long a call that can do without its record waits for a lock, before its spawn and at its end. */
const LOCK_WAIT_MS = 1000;

/** A call's dealings with the journal: it is recorded, or it finds its id taken and joins that call. */
export class JournalKeeper implements Keeper {
  readonly #archive: Archive;
  readonly #system: System;
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #emit: (event: CallEvent) => void;
  readonly #recorder: Recorder;
  /** Has the guardian settle the call even while it has no range. */
  readonly #ward = newToken();

  constructor(archive: Archive, system: System, plan: Plan, log: CallLog, emit: (event: CallEvent) => void) {
    this.#archive = archive;
    this.#system = system;
    this.#plan = plan;
    this.#log = log;
    this.#emit = emit;
    this.#recorder = new Recorder(archive.journal, plan, log);
  }

  async admit(): Promise<Outcome | undefined> {
    const {needsRecord, teardownMs} = this.#plan;
    const {guardian} = this.#system;
    const until = this.#log.decided;
    const host = await hostOf(process.pid, this.#system, teardownMs / 5);
    try {
      if (!needsRecord) this.#recorder.adopt(host);
      const holder = needsRecord ? await this.#recorder.claim(host, {until}) : undefined;
      if (holder) return await this.#join(holder);
      guardian.watch({token: this.#ward, teardownMs, stateDir: this.#archive.journal.folder});
    } catch (error) {
      this.#refuse('JOURNAL_UNAVAILABLE', messageOf(error));
    }
    return undefined;
  }

  async beforeSpawn(): Promise<void> {
    await this.#recorder.flush({ms: Math.min(LOCK_WAIT_MS, this.#plan.timeoutMs / 10), until: this.#log.decided});
  }

  async settle(outcome: Outcome, withinMs: number): Promise<Outcome> {
    const stored = await this.#recorder.settle(outcome, {ms: Math.min(LOCK_WAIT_MS, withinMs)});
    this.#system.guardian.release(this.#ward);
    return stored;
  }

  /** The joiner's own signal and deadline end only this wait. */
  async #join(holder: Entry): Promise<Outcome | undefined> {
    const {id} = holder;
    if (holder.fingerprint !== fingerprintOf(this.#plan)) {
      this.#refuse(
        'ID_CONFLICT',
        `The id "${id}" belongs to another request. Use a new id, or repeat that request exactly.`,
      );
      return undefined;
    }
    this.#recorder.abandon();
    const theirs = new Arbiter();
    const narrate = narrator(id, theirs, this.#emit);
    const outcome = await this.#archive.follow(id, this.#log.decided, fact => {
      theirs.add(fact);
      narrate(fact);
    });
    if (outcome) return outcome;
    const {text, sessionId} = theirs.transcript.details;
    this.#log.add({type: 'answer', text});
    if (sessionId !== undefined) this.#log.add({type: 'session', sessionId});
    this.#log.add({type: 'caveat', message: `Only this wait has ended. The call ${id} goes on in its own host.`});
    return undefined;
  }

  #refuse(code: FailureCode, message: string): void {
    this.#recorder.abandon();
    this.#log.add({type: 'fault', code, message});
  }
}
