import {messageOf} from '../settlement/errors.js';
import type {Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {Attempt} from './attempt.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import type {Surroundings} from './surroundings.js';

/** One call, from its acceptance to its outcome. */
export class Life {
  readonly #log: CallLog;
  readonly #plan: Plan;
  readonly #around: Surroundings;
  readonly #steers: string[] = [];
  #attempt: Attempt | undefined;

  constructor(plan: Plan, log: CallLog, around: Surroundings) {
    this.#plan = plan;
    this.#log = log;
    this.#around = around;
  }

  /** Never rejects. Every wait in it ends with the verdict, and the deadline sees to it that there is one. */
  async run(): Promise<Outcome> {
    const log = this.#log;
    const {keeper} = this.#around;
    const {id, provider, teardownMs, validate, warnings} = this.#plan;
    log.add({type: 'accepted', id, provider: provider.name, hasSchema: validate !== undefined});
    for (const message of warnings) log.add({type: 'caveat', message});
    const disarm = await this.#arm();

    const joined = await keeper?.admit();
    if (!joined) await this.#work().catch(error => this.#blameBridge(error));

    disarm();
    if (joined) return joined;
    if (this.#steers.length > 0)
      log.add({type: 'caveat', message: 'The turn ended before a steer could be delivered.'});
    log.add({type: 'settled'});
    const {outcome} = log.arbiter;
    return (await keeper?.settle(outcome, log.stoppingSince + teardownMs - this.#around.system.clock.now())) ?? outcome;
  }

  cancel(message?: string): void {
    this.#log.add({type: 'cancel', message});
  }

  steer(text: string): boolean {
    if (this.#log.decided.isOpen) return false;
    this.#steers.push(text);
    this.#attempt?.deliverSteers();
    return true;
  }

  /** Sets the deadline and listens to the signal. Gives the way to undo both. */
  async #arm(): Promise<() => void> {
    const {timeoutMs, signal} = this.#plan;
    const endDeadline = this.#around.system.clock.after(timeoutMs, () => this.#expire(timeoutMs));
    // The caller gets its handle, and can listen, before anything happens.
    await Promise.resolve();
    signal?.addEventListener('abort', this.#onAbort);
    if (signal?.aborted) this.#onAbort();
    return () => {
      endDeadline();
      signal?.removeEventListener('abort', this.#onAbort);
    };
  }

  async #work(): Promise<void> {
    const {decided} = this.#log;
    if (decided.isOpen) return;
    const slot = this.#around.takeSlot();
    try {
      if (!slot.isGranted) this.#log.add({type: 'queued'});
      await decided.unless(slot.granted);
      if (decided.isOpen) return;
      this.#attempt = new Attempt(this.#plan, this.#log, this.#around, this.#steers);
      await this.#attempt.run();
    } finally {
      slot.release();
    }
  }

  #blameBridge(error: unknown): void {
    this.#log.add({
      type: 'fault',
      code: 'TURN_FAILED',
      reason: 'internal',
      message: `The bridge failed: ${messageOf(error)}`,
    });
  }

  #expire(afterMs: number): void {
    const timer: Untimed = {type: 'timer', reason: 'deadline', afterMs};
    if (this.#attempt) void this.#attempt.afterCatchingUp(() => this.#log.add(timer));
    else this.#log.add(timer);
  }

  readonly #onAbort = (): void => {
    const isTimeout = (this.#plan.signal?.reason as Error | undefined)?.name === 'TimeoutError';
    if (isTimeout) this.#expire(this.#log.elapsedMs);
    else this.cancel();
  };
}
