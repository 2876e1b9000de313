import {Latch, sleep, within, withStop} from '../base/clock.js';
import {BridgeError, invalid} from '../base/errors.js';
import {type CallEvent, narrator} from '../outcome/events.js';
import type {Fact, Frame, RecordedFact, Untimed} from '../outcome/facts.js';
import {History} from '../outcome/history.js';
import type {Outcome} from '../outcome/outcome.js';
import {fateOf} from '../process/host.js';
import type {Entry} from '../store/entry.js';
import {recover, takeOver} from './recovery.js';
import type {Order} from './socket.js';
import type {StoredCalls, UnsettledCall} from './stored-calls.js';

const POLL_MS = 50;
/** Nobody reads a flood as it comes, and each look takes a processor from the call. */
const FLOOD = {bytes: 32 * 1024, pollMs: 1000};
const POLLS_PER_HOST_CHECK = 5;
const PROBES = 5;
const PROBE_MS = 1000;
const LAST_LOOK_MS = 250;

/** What the call ends with if its host leaves this order unanswered. */
const UNANSWERED: Record<'probe' | 'cancel', Untimed> = {
  cancel: {type: 'cancel', message: 'The call was cancelled, and taken over because its host did not answer.'},
  probe: {
    type: 'fault',
    code: 'HOST_LOST',
    reason: 'unresponsive',
    message: 'The host did not answer, and another call took its name.',
  },
};

export type WaitOptions = {
  /** Ends the waiting alone. */
  forMs?: number;
  /** Ends the waiting alone. */
  signal?: AbortSignal;
  /** Gets the call's events from its start, except the outcome. */
  onEvent?(event: CallEvent): void;
  /** Leaves out the events before this date, in milliseconds since the epoch. */
  since?: number;
  /** Gets the call's facts from its start. No more are read until what it returns has resolved. */
  onFacts?(facts: RecordedFact[]): unknown;
  /** Whether a pending approval ends the waiting. Default: only if nobody listens. */
  untilAsked?: boolean;
};

type Listener = (event: CallEvent) => void;

type Following = {
  onFact?(fact: Fact): void;
  onFacts?: WaitOptions['onFacts'];
  isEnough?(entry: Entry): boolean;
};

type Known = Pick<Entry, 'id' | 'host'> & Partial<Entry>;

/** A recorded call of any host. Its facts come from the journal, and orders go to its socket. */
export class RemoteCall {
  /** What `follow` has told of so far. */
  readonly heard = new History();
  readonly #entry: Known;
  readonly #calls: StoredCalls;

  constructor(entry: Known, calls: StoredCalls) {
    this.#entry = entry;
    this.#calls = calls;
  }

  /** Tells the events from the call's start. */
  follow(stop: Latch<unknown>, onEvent?: Listener, onFact?: (fact: Fact) => void): Promise<Outcome | undefined> {
    return this.followFacts(stop, {onFact: onEvent && this.#narrating(onEvent, onFact)});
  }

  /** Hands over the facts as they are stored. Rejects if the journal fails. */
  async followFacts(stop: Latch<unknown>, {onFact, onFacts, isEnough}: Following = {}): Promise<Outcome | undefined> {
    const {system} = this.#calls;
    const store = this.#calls.waiting({until: stop});
    const {id} = this.#entry;
    let batch = 0;
    let recovered: Outcome | undefined;
    for (let polls = 0; ; polls++) {
      const entry = await store.entry(id);
      if (!entry) throw invalid(`The call ${id} has been pruned.`);
      let bytes = 0;
      for await (const page of onFact || onFacts ? this.#calls.pages(id, batch, {until: stop}) : []) {
        batch = page.batch;
        bytes += page.bytes;
        for (const fact of page.facts) onFact?.(fact);
        if (onFacts) await stop.unless(Promise.resolve(onFacts(page.facts)));
      }
      if (recovered) return recovered;
      if (entry.state === 'settled') return this.#calls.outcome(id, {until: stop});
      if (stop.isOpen) return undefined;
      // One more round then hands over the facts of the recovery.
      if (polls % POLLS_PER_HOST_CHECK === 0) recovered = await stop.unless(recover(entry, this.#calls));
      if (!recovered && isEnough?.(entry)) return undefined;
      const forMs = onFacts && polls > 0 && bytes > FLOOD.bytes ? FLOOD.pollMs : POLL_MS;
      if (!recovered) await withStop(system.clock, {forMs}, over => stop.unless(over.opened));
    }
  }

  /** The call's outcome or, if the waiting ends first, its state. With `untilAsked`, a pending question ends it. */
  async wait(
    stop: Latch<unknown>,
    {onEvent, onFacts, since = 0, untilAsked}: WaitOptions = {},
  ): Promise<Outcome | UnsettledCall> {
    const {clock} = this.#calls.system;
    const {id, host, agentPid = null, createdAt = 0} = this.#entry;
    let asking: UnsettledCall | undefined;
    const isEnough = (entry: Entry): boolean => {
      if (untilAsked && entry.activity?.pending) asking = this.#calls.asUnsettled(entry);
      return asking !== undefined;
    };
    // A listener's failure is its own: it has no call here to warn in.
    const tell = (event: CallEvent): void => {
      if (createdAt + this.heard.lastAt >= since) (async () => onEvent?.(event))().catch(() => {});
    };
    const outcome = await this.followFacts(stop, {onFact: onEvent && this.#narrating(tell), onFacts, isEnough});
    // A look that takes longer is a recovery, which the end of a wait does not sit out.
    const last = outcome ?? asking ?? (await within(clock, LAST_LOOK_MS, this.#calls.get(id)));
    return last ?? {id, state: 'stopping', hostPid: host.pid, agentPid};
  }

  async answer(requestId: string, allowed: boolean): Promise<boolean> {
    if (this.#entry.state === 'settled') return false;
    const ranges = await this.#calls.system.platform.ownRanges();
    return (await this.#order({order: 'answer', requestId, allowed, ranges}))?.answered === true;
  }

  async steer(text: string): Promise<boolean> {
    if (this.#entry.state === 'settled') return false;
    return (await this.#order({order: 'steer', text}))?.ok === true;
  }

  async cancel(): Promise<void> {
    if ((await this.insistOn('cancel', new Latch())) !== 'elsewhere') return;
    const message = `The call ${this.#entry.id} runs on another machine or in a container. Cancel it there. ${forceAdvice(this.#entry.id)}`;
    throw new BridgeError('UNSUPPORTED', message);
  }

  /** Repeats the order until the host answers, for an existing pid proves nothing. If it never does, the call is taken over. */
  async insistOn(order: 'probe' | 'cancel', stop: Latch<unknown>): Promise<'live' | 'settled' | 'elsewhere'> {
    const {store, system} = this.#calls;
    const {clock, platform} = system;
    for (let probes = 0; !stop.isOpen; probes++) {
      const entry = await store.entry(this.#entry.id);
      if (!entry || entry.state === 'settled' || (await recover(entry, this.#calls))) return 'settled';
      if (probes === PROBES && !stop.isOpen) {
        if ((await fateOf(entry.host, platform)) === 'unknown') return 'elsewhere';
        await takeOver(entry, UNANSWERED[order], this.#calls);
        return 'settled';
      }
      if (stop.isOpen) break;
      const next = clock.now() + PROBE_MS;
      if (await this.#send({order}, PROBE_MS)) return 'live';
      if (!stop.isOpen) await sleep(clock, next - clock.now());
    }
    return 'live';
  }

  #narrating(onEvent: Listener, onFact?: (fact: Fact) => void): (fact: Fact) => void {
    const narrate = narrator(this.heard, onEvent);
    return fact => {
      this.heard.add(fact);
      narrate(fact);
      onFact?.(fact);
    };
  }

  async #order(order: Order): Promise<Frame | undefined> {
    const answer = await this.#send(order, PROBES * PROBE_MS);
    if (typeof answer?.refusal === 'string') throw new BridgeError('UNSUPPORTED', answer.refusal);
    return answer;
  }

  #send(order: Order, ms: number): Promise<Frame | undefined> {
    const {socket, serial} = this.#entry.host;
    // A steer must not be sent twice.
    return this.#calls.waiting({lockMs: 0}).sendOrder(socket, {...order, serial}, ms);
  }
}

export function forceAdvice(id: string): string {
  return `If its host is gone for good, run "subagent-bridge recover ${id} --force".`;
}
