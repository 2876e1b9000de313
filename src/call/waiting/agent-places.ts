import {type Clock, Latch} from '../../base/clock.js';
import {messageOf} from '../../base/errors.js';
import type {Asker} from '../../outcome/pause.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import type {PlaceRequest} from '../../store/agent-queues.js';
import {Slots, type Ticket} from './slots.js';

const POLL_MS = 200;
/** A holder's host is looked for at one of this many polls. */
const POLLS_PER_HOST_CHECK = 5;

/** The `ticket` is still shut after `isAsked` if the call has to wait. */
export type Place = {ticket: Ticket; isAsked: Promise<unknown>; leave(): void};

/** The places among each agent's `jobs`. They are the journal's, and so hold over all processes; without one, over this bridge. */
export class AgentPlaces {
  readonly #calls: StoredCalls | undefined;
  readonly #clock: Clock;
  readonly #waiting = new Map<string, Ticket>();
  readonly #own = new Map<string, Slots>();
  #polls = 0;
  #isPolling = false;

  constructor(calls: StoredCalls | undefined, clock: Clock) {
    this.#calls = calls;
    this.#clock = clock;
  }

  take(request: PlaceRequest): Place {
    const calls = this.#calls;
    if (!calls) return this.#takeOwn(request);
    const {token} = request;
    const ticket: Ticket = new Latch();
    this.#waiting.set(token, ticket);
    const isAsked = calls.store.joinQueue(request).then(this.#admit, error => ticket.open(messageOf(error)));
    const write = (): Promise<void> => calls.waiting({lockMs: 0}).leaveQueue(token).then(this.#admit);
    const leave = (): void => {
      this.#waiting.delete(token);
      void isAsked.then(write).catch(() => calls.failedWrites.retryLater(token, write));
    };
    return {ticket, isAsked, leave};
  }

  #takeOwn({agent, jobs}: PlaceRequest): Place {
    const slots = this.#own.get(agent) ?? new Slots(jobs);
    this.#own.set(agent, slots);
    const ticket = slots.take();
    return {ticket, isAsked: Promise.resolve(), leave: () => slots.release(ticket)};
  }

  /** One poll serves all who wait in this bridge. */
  readonly #admit = (holders: Asker[]): void => {
    for (const {token} of holders) {
      this.#waiting.get(token)?.open(undefined);
      this.#waiting.delete(token);
    }
    if (this.#waiting.size === 0 || this.#isPolling) return;
    this.#isPolling = true;
    this.#clock.after(POLL_MS, this.#poll, {unref: true});
  };

  readonly #poll = async (): Promise<void> => {
    const calls = this.#waiting.size > 0 ? this.#calls : undefined;
    const holders = (await calls?.store.holders().catch(() => [])) ?? [];
    // That settles a holder whose host has died, which frees its place.
    if (this.#polls++ % POLLS_PER_HOST_CHECK === 0) for (const {call} of holders) calls?.get(call).catch(() => {});
    this.#isPolling = false;
    this.#admit(holders);
  };
}
