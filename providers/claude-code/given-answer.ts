import {joined} from './answer.js';

/** An answer after its result, which text can still trail. */
export class GivenAnswer {
  readonly #given: string;
  /** What the frames had said by then. The result can be ahead of them. */
  readonly #said: string;

  constructor(given: string, said: string) {
    this.#given = given;
    this.#said = said;
  }

  /** Takes what the frames have said by now. Gives the answer if that has made it longer. */
  extend(said: string): string | undefined {
    const addition = said.startsWith(this.#said) ? said.slice(this.#said.length) : '';
    if (addition === '') return undefined;
    if (said.startsWith(this.#given)) return said;
    if (this.#given.includes(addition.trim())) return undefined;
    return this.#said && this.#given.endsWith(this.#said)
      ? this.#given + addition
      : joined(this.#given, addition.trimStart());
  }
}
