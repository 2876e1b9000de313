import {asObject, asObjects, asString, type Channel, type Frame, TextBuffer} from '../../src/provider.js';
import type {AssistantMessage, UserMessage} from './frames.js';

/** What Claude Code tells a model whose message was cut off, by the token limit or by a broken stream. */
const RESUME = /\bResume directly\b/;

/** Reports the words of the main model, and knows which of them are its answer: all since its last tool. */
export class Speech {
  readonly #channel: Channel;
  readonly #streamed = new Set<string>();
  /** The earlier messages that the current one continues. */
  #continued = '';
  #messageId = '';
  /** The current message's finished blocks of text, and the one that is still streaming. */
  #blocks = '';
  #open: TextBuffer | undefined;
  #stop: 'none' | 'cut-off' | 'whole' = 'none';
  /** Where the reported text stands. */
  #reported: 'none' | 'in-block' | 'between-blocks' = 'none';

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  get text(): string {
    return this.#continued + joined(this.#blocks, this.#open?.toString() ?? '');
  }

  /** Whether the model meant to stop there. */
  get isWhole(): boolean {
    return this.#stop === 'whole';
  }

  /** What was said so far is not the answer. */
  forget(): void {
    this.#continued = '';
    this.#blocks = '';
    this.#open = undefined;
    this.#stop = 'none';
  }

  streamEvent(event: Frame): void {
    const {stop_reason, text} = asObject(event.delta);
    if (event.type === 'message_start') {
      this.#begin(asString(asObject(event.message).id));
      this.#streamed.add(this.#messageId);
    } else if (event.type === 'content_block_start') {
      this.#blocks = joined(this.#blocks, this.#open?.toString() ?? '');
      this.#open = undefined;
      this.#endBlock();
    } else if (event.type === 'content_block_delta' && asString(text)) {
      this.#report(asString(text));
      this.#open ??= new TextBuffer();
      this.#open.append(asString(text));
    } else if (event.type === 'message_delta') this.#stopped(stop_reason);
  }

  /** Claude Code sends one of these for each finished block, whether it was streamed or not. */
  assistant(frame: AssistantMessage): void {
    if (frame.error) return;
    const message = asObject(frame.message);
    const id = asString(message.id);
    const isStreamed = this.#streamed.has(id);
    if (!isStreamed && id !== this.#messageId) this.#begin(id);
    for (const {type, text} of asObjects(message.content)) {
      // Also a tool that the vendor's server runs.
      if (asString(type).endsWith('tool_use')) this.forget();
      // A streamed block that is no longer open has been taken already.
      if (type !== 'text' || !asString(text) || (isStreamed && !this.#open)) continue;
      if (!isStreamed) {
        this.#endBlock();
        this.#report(asString(text));
      }
      this.#blocks = joined(this.#blocks, asString(text));
      this.#open = undefined;
    }
    this.#stopped(message.stop_reason);
  }

  /** Claude Code's own word to the model asks either for the rest of a message or for another one. */
  user({isSynthetic, message}: UserMessage): void {
    if (isSynthetic !== true || this.#stop === 'cut-off') return;
    if (asObjects(asObject(message).content).some(({text}) => RESUME.test(asString(text)))) this.#stop = 'cut-off';
    else this.#continued = '';
  }

  #begin(id: string): void {
    // A block that never finished is not in the conversation, so the model says it again.
    const continued = this.#stop === 'whole' ? '' : this.#continued + (this.#stop === 'cut-off' ? this.#blocks : '');
    this.forget();
    this.#continued = continued;
    this.#messageId = id;
  }

  #stopped(reason: unknown): void {
    if (reason === 'end_turn') this.#stop = 'whole';
    if (reason !== 'max_tokens') return;
    this.#stop = 'cut-off';
    this.#blocks = joined(this.#blocks, this.#open?.toString() ?? '');
    this.#open = undefined;
  }

  #endBlock(): void {
    if (this.#reported === 'in-block') this.#reported = 'between-blocks';
  }

  #report(text: string): void {
    const isContinuation = this.#continued !== '' && this.#blocks === '';
    if (this.#reported === 'between-blocks' && !isContinuation) this.#channel.report({type: 'text', text: '\n\n'});
    this.#reported = 'in-block';
    this.#channel.report({type: 'text', text});
  }
}

export function joined(first: string, second: string): string {
  return first && second ? `${first}\n\n${second}` : first + second;
}
