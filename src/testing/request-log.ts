import {EventEmitter, once} from 'node:events';
import type {ModelRequest} from './model-api.js';

/** The requests that a model has seen, and a way to wait for one. */
export class RequestLog {
  readonly requests: ModelRequest[] = [];
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #closed = false;

  add(request: ModelRequest): void {
    this.requests.push(request);
    this.#changes.emit('change');
  }

  async waitFor(matches: (request: ModelRequest) => boolean): Promise<ModelRequest> {
    for (;;) {
      const found = this.requests.find(matches);
      if (found) return found;
      if (this.#closed)
        throw new Error(`The scripted model closed, and none of its ${this.requests.length} requests matched.`);
      await once(this.#changes, 'change');
    }
  }

  close(): void {
    this.#closed = true;
    this.#changes.emit('change');
  }
}
