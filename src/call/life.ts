import {Latch} from '../process/clock.js';
import {messageOf} from '../settlement/errors.js';
import type {Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {backoffAfter} from '../settlement/retry.js';
import {Attempt} from './attempt.js';
import {mayLaunch} from './authorization.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';
import {prepare} from './prepare.js';
import type {Slot, Surroundings} from './surroundings.js';

const UNDELIVERED = 'A steer could not be delivered to the turn.';
const CONTINUE =
  'Your last attempt at this task was cut off. See what is already done, and go on from there without repeating it. The task:';

/** One call, from its acceptance to its outcome. */
export class Life {
  readonly #log: CallLog;
  readonly #plan: Plan;
  readonly #around: Surroundings;
  /** Those not yet delivered. */
  readonly #steers: string[] = [];
  readonly #allSteers: string[] = [];
  #slot: Slot | undefined;
  #attempt: Attempt | undefined;

  constructor(plan: Plan, log: CallLog, around: Surroundings) {
    this.#plan = plan;
    this.#log = log;
    this.#around = around;
  }

  /** Never rejects. Every wait in it ends with the verdict, and the deadline sees to it that there is one. */
  async run(): Promise<Outcome> {
    const {id, provider, retries, validate, warnings} = this.#plan;
    const abilities = {hasSchema: validate !== undefined, retries, canResume: provider.supports.includes('resume')};
    this.#log.add({type: 'accepted', id, provider: provider.name, ...abilities});
    for (const message of warnings) this.#log.add({type: 'caveat', message});
    const disarm = await this.#arm();

    const joined = await this.#around.keeper?.admit();
    if (!joined) await this.#work().catch(error => this.#blameBridge(error));

    disarm();
    if (!joined) return this.#settle();
    return this.#steers.length === 0 ? joined : {...joined, warnings: [...joined.warnings, UNDELIVERED]};
  }

  cancel(message?: string): void {
    this.#log.add({type: 'cancel', message});
  }

  steer(text: string): boolean {
    const {isDecided, retry} = this.#log.arbiter;
    if ((isDecided && !retry) || this.#around.keeper?.isJoiner) return false;
    this.#steers.push(text);
    this.#allSteers.push(text);
    this.#attempt?.deliverSteers();
    return true;
  }

  async #work(): Promise<void> {
    await this.#queue();
    await prepare(this.#plan, this.#log, this.#around);
    let plan: Plan | undefined = this.#plan;
    while (plan && (await mayLaunch('attempt', plan, this.#log, this.#around))) {
      this.#attempt = new Attempt(plan, this.#log, this.#around, this.#steers);
      await this.#attempt.run();
      this.#attempt = undefined;
      plan = await this.#backOff();
    }
  }

  async #queue(): Promise<void> {
    const {decided} = this.#log;
    if (decided.isOpen) return;
    this.#slot = this.#around.takeSlot();
    const mustWait = !this.#slot.isGranted;
    if (mustWait) this.#log.add({type: 'queued'});
    const refusal = await decided.unless(this.#slot.granted);
    if (refusal) this.#log.add({type: 'fault', code: 'NO_CAPACITY', message: refusal});
    else if (mustWait && !decided.isOpen) await this.#around.keeper?.confirmRoom();
  }

  /** If the attempt is to be retried, waits for that and gives its plan. */
  async #backOff(): Promise<Plan | undefined> {
    const log = this.#log;
    const {retry, attempt, process} = log.arbiter;
    const {prompt, setup, timeoutMs} = this.#plan;
    const backoffMs = backoffAfter(attempt, Math.random());
    // The failure itself says more than a timeout in the backoff would.
    if (!retry || process.range !== 'empty' || log.elapsedMs + backoffMs >= timeoutMs) return undefined;
    this.#slot?.release();
    log.add({type: 'retry', backoffMs});
    const waited = new Latch();
    const callOff = this.#around.system.clock.after(backoffMs, () => waited.open());
    await log.decided.unless(waited.opened);
    callOff();
    await this.#queue();
    const {resume} = retry;
    // An agent that starts over has heard none of them.
    if (resume === undefined) this.#steers.splice(0, this.#steers.length, ...this.#allSteers);
    return resume === undefined
      ? this.#plan
      : {...this.#plan, prompt: `${CONTINUE}\n\n${prompt}`, setup: {...setup, resume}};
  }

  async #settle(): Promise<Outcome> {
    const log = this.#log;
    const {keeper, system} = this.#around;
    if (this.#steers.length > 0) log.add({type: 'caveat', message: UNDELIVERED});
    log.add({type: 'settled'});
    const {outcome} = log.arbiter;
    const stored = await keeper?.settle(outcome, log.stoppingSince + this.#plan.teardownMs - system.clock.now());
    // Without a journal nobody would ever look at that range again, and so free its place.
    this.#slot?.release(keeper && outcome.kind === 'teardown-failure' ? outcome.id : undefined);
    return stored ?? outcome;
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

  #expire(afterMs: number): void {
    const timer: Untimed = {type: 'timer', reason: 'deadline', afterMs};
    // Also after an attempt's own verdict, so that no retry follows.
    if (this.#attempt) void this.#attempt.afterCatchingUp(() => this.#log.add(timer), 'always');
    else this.#log.add(timer);
  }

  readonly #onAbort = (): void => {
    const isTimeout = (this.#plan.signal?.reason as Error | undefined)?.name === 'TimeoutError';
    if (isTimeout) this.#expire(this.#log.elapsedMs);
    else this.cancel();
  };

  #blameBridge(error: unknown): void {
    this.#log.add({
      type: 'fault',
      code: 'TURN_FAILED',
      reason: 'internal',
      message: `The bridge failed: ${messageOf(error)}`,
    });
  }
}
