import {asObject, type Frame} from '../../src/provider.js';
import {entryOf} from '../tables.js';
import {CALLS} from './protocol.js';

/** The agent's open requests for permission. It takes one back by its JSON-RPC id, which only the frame has. */
export class Questions {
  readonly #open = new Map<unknown, AbortController>();
  #newestId: unknown;

  /** Give it each frame, before that is handled. */
  follow({id, method, params}: Frame): void {
    if (method === '$/cancel_request') this.#open.get(asObject(params).requestId)?.abort();
    else if (entryOf(CALLS, method) === 'permission') this.#newestId = id;
  }

  /** Answers the request that is being handled. */
  async answer(decide: (withdrawn: AbortSignal) => Frame | Promise<Frame>): Promise<Frame> {
    const id = this.#newestId;
    const question = new AbortController();
    this.#open.set(id, question);
    try {
      return await decide(question.signal);
    } finally {
      this.#open.delete(id);
    }
  }
}
