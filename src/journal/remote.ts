import {type CallEvent, narrator} from '../call/events.js';
import {Latch, sleep, within} from '../process/clock.js';
import {fateOf} from '../process/host.js';
import type {System} from '../process/system.js';
import {Arbiter} from '../settlement/arbiter.js';
import {BridgeError, messageOf} from '../settlement/errors.js';
import type {Fact, Frame} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Archive, UnsettledCall} from './archive.js';
import {type Order, sendOrder} from './control.js';
import type {Entry} from './entry.js';

const LAST_LOOK_MS = 250;
const PROBES = 5;
const PROBE_MS = 1000;
/** Beyond its teardown, for a host to store the outcome. */
const STORING_MS = 2000;

export type WaitOptions = {
  /** Ends the waiting alone. */
  forMs?: number;
  /** Ends the waiting alone. */
  signal?: AbortSignal;
  /** Gets the call's events from its start, except the outcome. */
  onEvent?(event: CallEvent): void;
};

/** Reaches a call by its id, whichever process hosts it. */
export class Remote {
  readonly #archive: Archive;
  readonly #system: System;

  constructor(archive: Archive, system: System) {
    this.#archive = archive;
    this.#system = system;
  }

  async wait(id: string, {forMs, signal, onEvent}: WaitOptions = {}): Promise<Outcome | UnsettledCall> {
    await this.#entry(id);
    const stop = new Latch();
    const giveUp = (): void => stop.open();
    const callOff = forMs === undefined ? undefined : this.#system.clock.after(forMs, giveUp);
    signal?.addEventListener('abort', giveUp);
    if (signal?.aborted) giveUp();
    try {
      // A listener's failure is its own: it has no call here to warn in.
      const listener = async (event: CallEvent): Promise<void> => onEvent?.(event);
      const tell = onEvent && retold(id, new Arbiter(), event => void listener(event).catch(() => {}));
      return (await this.#archive.follow(id, stop, tell)) ?? (await this.#lastLook(id));
    } finally {
      callOff?.();
      signal?.removeEventListener('abort', giveUp);
    }
  }

  /** A host that does not answer is taken over. */
  async cancel(id: string): Promise<Outcome | UnsettledCall> {
    const entry = await this.#entry(id);
    const host = await this.challenge(entry, 'cancel', new Latch());
    if (host === 'elsewhere') {
      throw new BridgeError(
        'UNSUPPORTED',
        `The call ${id} runs on another machine or in a container. Cancel it there.`,
      );
    }
    const request = await this.#archive.journal.use(store => store.request(id));
    return this.wait(id, {forMs: (request?.teardownMs ?? 0) + STORING_MS});
  }

  /** Whether the host took the text. */
  async steer(id: string, text: string): Promise<boolean> {
    const entry = await this.#entry(id);
    if (entry.state === 'settled') return false;
    const answer = await this.#send(entry, {order: 'steer', text}, PROBES * PROBE_MS);
    if (typeof answer?.refusal === 'string') throw new BridgeError('UNSUPPORTED', answer.refusal);
    return answer?.ok === true;
  }

  /** Asks a call's host whether it lives, for an existing pid proves nothing. If not, the call is settled from here. */
  async challenge(entry: Entry, order: 'probe' | 'cancel', stop: Latch): Promise<'live' | 'settled' | 'elsewhere'> {
    const {clock, census} = this.#system;
    const {recovery} = this.#archive;
    for (let probes = 0; !stop.isOpen; probes++) {
      const current = await this.#archive.entry(entry.id);
      if (!current || current.state === 'settled' || (await recovery.recover(current))) return 'settled';
      if (probes === PROBES) break;
      const next = clock.now() + PROBE_MS;
      if (await this.#send(entry, {order}, PROBE_MS)) return 'live';
      if (!stop.isOpen) await sleep(clock, next - clock.now());
    }
    if (stop.isOpen) return 'live';
    if ((await fateOf(entry.host, census.table)) === 'unknown') return 'elsewhere';
    await recovery.takeOver(
      entry,
      order === 'cancel'
        ? {type: 'cancel', message: 'The call was cancelled, and taken over because its host did not answer.'}
        : {
            type: 'fault',
            code: 'HOST_LOST',
            reason: 'unresponsive',
            message: 'The host did not answer, and another call took its name.',
          },
    );
    return 'settled';
  }

  /** A look that takes longer is a recovery, which the end of a wait does not sit out. */
  async #lastLook(id: string): Promise<Outcome | UnsettledCall> {
    const call = await within(this.#system.clock, LAST_LOOK_MS, this.#archive.get(id));
    if (call) return call;
    const {host, agentPid = null} = await this.#entry(id);
    return {id, state: 'stopping', hostPid: host.pid, agentPid};
  }

  /** A host that could not be asked has not been silent, so that rejects rather than lead to a takeover. */
  #send({id, host}: Entry, order: Order, ms: number): Promise<Frame | undefined> {
    return sendOrder(this.#archive.journal.folder, host.socket, order, this.#system.clock, ms).catch(error => {
      throw new BridgeError(
        'JOURNAL_UNAVAILABLE',
        `The host of the call ${id} could not be asked: ${messageOf(error)}.`,
      );
    });
  }

  async #entry(id: string): Promise<Entry> {
    const entry = await this.#archive.entry(id);
    if (!entry) throw this.#archive.unknownId(id);
    return entry;
  }
}

/** Folds another host's facts into `arbiter`, and tells them as events. */
export function retold(id: string, arbiter: Arbiter, emit: (event: CallEvent) => void): (fact: Fact) => void {
  const narrate = narrator(id, arbiter, emit);
  return fact => {
    arbiter.add(fact);
    narrate(fact);
  };
}
