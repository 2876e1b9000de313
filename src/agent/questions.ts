import {Latch} from '../base/clock.js';

/** The requests of one call that wait for a person. The first answer to each counts. */
export class Questions {
  readonly #open = new Map<string, Latch<boolean>>();

  /** It takes an answer until `unwanted` aborts. */
  ask(requestId: string, unwanted: AbortSignal): Promise<boolean> {
    const answer = new Latch<boolean>();
    this.#open.set(requestId, answer);
    unwanted.addEventListener('abort', () => this.#open.delete(requestId));
    return answer.opened;
  }

  /** Whether the question was still open. */
  answer(requestId: string, allowed: boolean): boolean {
    this.#open.get(requestId)?.open(allowed);
    return this.#open.delete(requestId);
  }
}
