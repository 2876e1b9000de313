import {asString, type Channel, type Frame, TextBuffer} from '../../src/provider.js';

/** Picks the answer from a turn's messages, so that the reply to a challenge never replaces it. */
export class Answer {
  readonly #channel: Channel;
  readonly #hasSchema: boolean;
  #hasFinal = false;
  /** Models that mark no phase answer with their last message, which is known only when the turn completes. */
  #lastUnmarked: string | undefined;
  /** What may be the answer, or its start, since the last tool. */
  #latest = {text: new TextBuffer(), state: 'streaming' as 'streaming' | 'written' | 'whole'};
  /** What the model had said when it took up a challenge. A whole answer stands; a part leads the reply. */
  #kept = {text: '', stands: false};

  constructor(channel: Channel, hasSchema: boolean) {
    this.#channel = channel;
    this.#hasSchema = hasSchema;
  }

  streamed(text: string, isNewMessage: boolean): void {
    if (isNewMessage) this.#latest.text = new TextBuffer();
    this.#latest.text.append(text);
    this.#latest.state = 'streaming';
  }

  message(item: Frame): void {
    if (item.phase === 'commentary' || this.#kept.stands) return;
    const isFinal = item.phase === 'final_answer';
    this.#latest = {text: new TextBuffer(asString(item.text)), state: isFinal || this.#hasSchema ? 'whole' : 'written'};
    const text = this.#withKept(asString(item.text));
    this.#hasFinal ||= isFinal;
    if (isFinal) this.#channel.report({type: 'answer', text});
    else this.#lastUnmarked = text;
  }

  /** Until the model's response ends, an unmarked message may be only the preamble to a tool. */
  responseEnded(): void {
    if (this.#latest.state === 'written') this.#latest.state = 'whole';
  }

  challenged(): void {
    if (this.#kept.stands || this.#latest.text.toString() === '') return;
    this.#kept = {text: this.#withKept(this.#latest.text.toString()), stands: this.#latest.state === 'whole'};
    this.#latest = {text: new TextBuffer(), state: 'streaming'};
    if (!this.#hasFinal) this.#lastUnmarked = this.#kept.text;
  }

  /** A tool or the user's own steer: the task goes on, and what was said so far is not its answer. */
  reopen(): void {
    this.#latest = {text: new TextBuffer(), state: 'streaming'};
    this.#kept = {text: '', stands: false};
  }

  conclude(): void {
    if (!this.#hasFinal && this.#lastUnmarked) this.#channel.report({type: 'answer', text: this.#lastUnmarked});
  }

  #withKept(text: string): string {
    // Half of a JSON value in front would spoil the whole one.
    return this.#hasSchema || text.includes(this.#kept.text) ? text : `${this.#kept.text}\n\n${text}`;
  }
}
