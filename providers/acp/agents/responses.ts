import {asString} from '../../../src/provider.js';
import type {Answer} from '../answer.js';
import type {Update} from '../protocol.js';

/**
 * For an agent that does not show its hooks, but marks the end of each response of its model. A response that calls no
 * tool is a finished answer, and another follows it only because a hook sent the model on.
 */
export class Responses {
  readonly #answer: Answer;
  #state: 'text' | 'tool' | 'ended-with-text' | 'ended-with-tool' = 'ended-with-tool';

  constructor(answer: Answer) {
    this.#answer = answer;
  }

  /** The model is heard, so the response before this one is over, and its tools have been shown. */
  heard(): void {
    if (this.#state === 'ended-with-text') this.#answer.finished();
    if (this.#state !== 'tool') this.#state = 'text';
  }

  /** The model calls a tool in the response that it is still writing. */
  calling(): void {
    this.heard();
    this.#state = 'tool';
  }

  ended(): void {
    this.heard();
    this.#state = this.#state === 'tool' ? 'ended-with-tool' : 'ended-with-text';
  }

  /** What comes next does not follow from the last response: that is repeated, or another turn begins. */
  restart(): void {
    this.#state = 'text';
  }

  /** Give it every other update. A tool may be shown only once its response has ended. */
  follow({sessionUpdate}: Update): void {
    if (this.#state === 'ended-with-text' && /^(?:tool_call|plan)/.test(asString(sessionUpdate))) {
      this.#state = 'ended-with-tool';
    }
  }
}
