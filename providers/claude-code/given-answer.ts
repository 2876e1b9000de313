import {joined} from './speech.js';

/** An answer after its result, which text can still trail. */
export class GivenAnswer {
  #answer: string;
  /** The model's last message, as far as it has come. */
  #said: string;
  /** What stands before that message in the answer. */
  #before: string;

  constructor(answer: string, said: string) {
    this.#answer = answer;
    this.#said = said;
    const start = said === '' ? -1 : answer.lastIndexOf(said.trimEnd());
    this.#before = start === -1 ? answer : answer.slice(0, start).trimEnd();
  }

  /** Takes the model's last message as it is now. Gives the answer if that has made it longer. */
  extend(said: string): string | undefined {
    if (!said.startsWith(this.#said)) this.#before = this.#answer;
    this.#said = said;
    // The result may have held this text already.
    const whole = said.startsWith(this.#before) ? said : joined(this.#before, said);
    if (this.#answer.startsWith(said) || this.#answer.endsWith(said)) return undefined;
    if (whole === this.#answer || !whole.startsWith(this.#answer)) return undefined;
    this.#answer = whole;
    return whole;
  }
}
