import {type Channel, TextBuffer} from '../../src/provider.js';

const BREAK = '\n\n';

/**
 * Streams the agent's text, and keeps its answer. ACP does not mark commentary, so the answer is all the messages
 * since the agent last did work; if none follows that work, it is the ones before.
 */
export class Answer {
  readonly #channel: Channel;
  readonly #isJson: boolean;
  #messages: TextBuffer[] = [];
  #last = {id: '', text: ''};
  /** What has come between the last chunk and the next. */
  #gap: 'nothing' | 'pause' | 'work' = 'nothing';

  constructor(channel: Channel, isJson: boolean) {
    this.#channel = channel;
    this.#isJson = isJson;
  }

  get text(): string | undefined {
    if (this.#messages.length === 0) return undefined;
    const messages = this.#messages.map(String);
    if (!this.#isJson) return messages.join('');
    // Under a schema, a remark before or after the JSON can be told from it.
    const candidates = [messages.join(''), messages.slice(1).join(''), ...messages.toReversed()];
    return candidates.find(isJson) ?? candidates[0];
  }

  get lastMessage(): string {
    return String(this.#messages.at(-1) ?? '');
  }

  /** Whether the agent has said anything since its last work. */
  get isFresh(): boolean {
    return this.#messages.length > 0 && this.#gap !== 'work';
  }

  say(id: string, text: string): void {
    if (text === '') return;
    const isNew = id && this.#last.id ? id !== this.#last.id : this.#gap !== 'nothing' || id !== this.#last.id;
    if (isNew) this.#endMessage(text);
    if (isNew || this.#messages.length === 0) this.#messages.push(new TextBuffer());
    this.#messages.at(-1)?.append(text);
    this.#last = {id, text};
    this.#gap = 'nothing';
    this.#channel.report({type: 'text', text});
  }

  /** What was said so far is commentary, if more follows. */
  worked(): void {
    this.#gap = 'work';
  }

  /** Work has ended beside the agent. That can be in mid-message, which only an id would show. */
  workedAside(): void {
    if (this.#last.id) this.worked();
    else this.paused();
  }

  /** What follows is another message of the same answer. */
  paused(): void {
    if (this.#gap === 'nothing') this.#gap = 'pause';
  }

  /** The agent starts its message again. */
  retract(): void {
    if (this.#gap === 'nothing') this.#messages.pop();
    this.paused();
  }

  #endMessage(next: string): void {
    if (this.#last.text === '') return;
    // A message that a token limit cut goes on in mid-sentence, even in mid-word.
    const isParagraph = !this.#isJson && /[.!?:]$/.test(this.#last.text) && /^[\p{Lu}#*`-]/u.test(next);
    if (this.#gap === 'work' || isParagraph) this.#channel.report({type: 'text', text: BREAK});
    if (this.#gap === 'work') this.#messages = [];
    else if (isParagraph) this.#messages.at(-1)?.append(BREAK);
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text.trim().replace(/^```\w*|```$/g, ''));
    return true;
  } catch {
    return false;
  }
}
