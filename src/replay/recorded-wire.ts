import {isDeepStrictEqual} from 'node:util';
import type {Frame} from '../outcome/facts.js';
import {refusalOf, replyIdOf, requestIdOf, stepOf, Translation} from './translation.js';

/**
 * Stands between a recorded agent and today's provider, which may ask more, less or in another order than the recorded
 * one did. A request gets the reply that the same request got then, and a new one is refused.
 */
export class RecordedWire {
  /** What the recorded provider sent and today's has not. */
  readonly #unsent: Frame[];
  /** Replies that came before today's provider had asked, by the recorded id. */
  readonly #early = new Map<unknown, Frame>();
  readonly #translation = new Translation();
  /** For today's provider, oldest first. */
  readonly inbox: Frame[] = [];

  constructor(recordedOut: Frame[]) {
    this.#unsent = recordedOut;
  }

  fromProvider(live: Frame): void {
    const alike = this.#unsent.filter(frame => stepOf(frame) === stepOf(live));
    const recorded = alike.find(({params}) => isDeepStrictEqual(params, live.params)) ?? alike[0];
    if (!recorded) {
      if (requestIdOf(live) !== undefined) this.inbox.push(refusalOf(live));
      return;
    }
    this.#unsent.splice(this.#unsent.indexOf(recorded), 1);
    this.#translation.learn(recorded, live);
    const reply = this.#early.get(requestIdOf(recorded));
    if (reply) this.inbox.push(this.#translation.of(reply));
  }

  fromAgent(frame: Frame): void {
    const id = replyIdOf(frame);
    const isUnasked = id !== undefined && this.#unsent.some(request => requestIdOf(request) === id);
    if (isUnasked) this.#early.set(id, frame);
    else this.inbox.push(this.#translation.of(frame));
  }
}
