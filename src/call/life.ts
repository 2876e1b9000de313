import type {System} from '../process/system.js';
import {messageOf} from '../settlement/errors.js';
import type {Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {Attempt} from './attempt.js';
import {CallLog} from './log.js';
import type {Plan} from './plan.js';

/** A place among the calls that may run at once. `release` also gives up a place in the queue. */
export type Slot = {isGranted: boolean; granted: Promise<void>; release(): void};

export type Surroundings = {system: System; takeSlot(): Slot};

/** One call, from its acceptance to its outcome. */
export class Life {
  readonly log: CallLog;
  readonly #plan: Plan;
  readonly #around: Surroundings;
  readonly #steers: string[] = [];
  readonly #acceptedAt: number;
  #attempt: Attempt | undefined;

  constructor(plan: Plan, around: Surroundings) {
    this.#plan = plan;
    this.#around = around;
    this.#acceptedAt = around.system.clock.now();
    this.log = new CallLog(around.system.clock);
  }

  /** Never rejects. Every wait in it ends with the verdict, and the deadline sees to it that there is one. */
  async run(): Promise<Outcome> {
    const {log} = this;
    const {id, provider, timeoutMs, signal, validate, warnings} = this.#plan;
    log.add({type: 'accepted', id, provider: provider.name, hasSchema: validate !== undefined});
    for (const message of warnings) log.add({type: 'caveat', message});
    const endDeadline = this.#around.system.clock.after(timeoutMs, () => this.#expire(timeoutMs));
    const slot = this.#around.takeSlot();
    // The caller gets its handle, and can listen, before anything happens.
    await Promise.resolve();
    signal?.addEventListener('abort', this.#onAbort);
    if (signal?.aborted) this.#onAbort();

    try {
      await this.#queue(slot);
      await this.#runAttempt();
    } catch (error) {
      log.add({
        type: 'fault',
        code: 'TURN_FAILED',
        reason: 'internal',
        message: `The bridge failed: ${messageOf(error)}`,
      });
    }

    slot.release();
    endDeadline();
    signal?.removeEventListener('abort', this.#onAbort);
    if (this.#steers.length > 0)
      log.add({type: 'caveat', message: 'The turn ended before a steer could be delivered.'});
    log.add({type: 'settled'});
    return log.arbiter.outcome;
  }

  cancel(message?: string): void {
    this.log.add({type: 'cancel', message});
  }

  steer(text: string): boolean {
    if (this.log.decided.isOpen) return false;
    this.#steers.push(text);
    this.#attempt?.deliverSteers();
    return true;
  }

  async #queue(slot: Slot): Promise<void> {
    if (slot.isGranted) return;
    this.log.add({type: 'queued'});
    await Promise.race([slot.granted, this.log.decided.opened]);
  }

  async #runAttempt(): Promise<void> {
    if (this.log.decided.isOpen) return;
    this.#attempt = new Attempt(this.#plan, this.log, this.#around.system, this.#steers);
    await this.#attempt.run();
  }

  #expire(afterMs: number): void {
    const timer: Untimed = {type: 'timer', reason: 'deadline', afterMs};
    if (this.#attempt) void this.#attempt.afterCatchingUp(() => this.log.add(timer));
    else this.log.add(timer);
  }

  readonly #onAbort = (): void => {
    const isTimeout = (this.#plan.signal?.reason as Error | undefined)?.name === 'TimeoutError';
    if (isTimeout) this.#expire(this.#around.system.clock.now() - this.#acceptedAt);
    else this.cancel();
  };
}
