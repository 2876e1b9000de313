import {asObject, asObjects, asString, type Channel, type Frame, TextBuffer} from '../../src/provider.js';
import {entryOf} from '../tables.js';
import {type Answer, answerEndingWith, joined, type Message, NOTHING_SAID, withMessage} from './answer.js';
import type {AssistantMessage, UserMessage} from './frames.js';
import {Housekeeping} from './housekeeping.js';

/** What Claude Code tells a model whose message was cut off, by the token limit or by a broken stream. */
const RESUME = /\bResume directly\b/;
const ENDINGS: Record<string, Message['ending']> = {end_turn: 'turn', stop_sequence: 'turn', max_tokens: 'cut-off'};

/** The message that is coming in. */
type Incoming = Message & {
  id: string;
  isStreamed: boolean;
  /** The block that is still streaming. `text` has the finished ones. */
  open?: TextBuffer;
  /** Whether a block of another kind has followed `text`. Text blocks that touch are one passage, as around a citation. */
  isPassageOver: boolean;
};

/** Turns the main model's frames into messages: reports their text as it comes, and gathers the answer. */
export class Speech {
  readonly #channel: Channel;
  readonly #housekeeping = new Housekeeping();
  /** Of the messages before the incoming one. */
  #answer: Answer = NOTHING_SAID;
  #message = incoming('');
  #hasReported = false;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** The answer if the turn ended here. */
  get text(): string {
    const message = this.#message;
    return message.ending === 'work'
      ? answerEndingWith(withMessage(this.#answer, message), '')
      : answerEndingWith(this.#answer, textWith(message, String(message.open ?? '')));
  }

  /** Whether the model meant to stop there. */
  get isWhole(): boolean {
    return this.#message.ending === 'turn';
  }

  /** Gives the answer. `stated` is the result's text, which counts only if the frames did not end with it. */
  conclude(stated: string): string {
    const {text} = this;
    if (this.#message.ending !== 'work') this.#message.ending = 'turn';
    const isHeard = text.trimEnd().endsWith(stated.trim()) || this.#message.text.trimEnd().endsWith(stated.trim());
    return isHeard ? text : answerEndingWith(this.#answer, stated);
  }

  /** What was said so far is not the answer. */
  forget(): void {
    this.#answer = NOTHING_SAID;
    this.#message = incoming('');
  }

  receive(frame: Frame): void {
    // A sub-agent's words are not the answer.
    if (frame.parent_tool_use_id) return;
    if (frame.type === 'stream_event') this.#streamEvent(asObject(frame.event));
    else if (frame.type === 'assistant') this.#assistant(frame);
    else if (frame.type === 'user') this.#user(frame);
    else if (frame.subtype === 'init') this.#housekeeping.started(frame);
  }

  #streamEvent({type, message, delta}: Frame): void {
    const {stop_reason, text} = asObject(delta);
    if (type === 'message_start') {
      this.#begin({...incoming(asString(asObject(message).id)), isStreamed: true, ending: 'dropped'});
    } else if (type === 'content_block_delta' && asString(text)) {
      this.#message.isStreamed = true;
      this.#append(asString(text));
    } else if (type === 'content_block_start' || type === 'message_delta') {
      this.#finishBlock();
      this.#stopped(stop_reason);
    }
  }

  /** Claude Code sends one of these for each finished block, whether it was streamed or not. */
  #assistant(frame: AssistantMessage): void {
    if (frame.error) return;
    const {id, content, stop_reason} = asObject(frame.message);
    if (asString(id) !== this.#message.id) this.#begin(incoming(asString(id)));
    for (const block of asObjects(content)) {
      if (block.type !== 'text') this.#otherBlock(block);
      else if (!this.#message.isStreamed) this.#append(asString(block.text));
      this.#finishBlock(asString(block.text));
    }
    this.#stopped(stop_reason);
  }

  #otherBlock(block: Frame): void {
    const message = this.#message;
    this.#finishBlock();
    message.isPassageOver = message.text !== '';
    if (block.type === 'tool_use') {
      if (message.ending !== 'work') message.ending = this.#housekeeping.includes(block) ? 'pause' : 'work';
    } else if (asString(block.type).endsWith('tool_use')) {
      // The vendor's server runs this tool, and the answer follows in the same message.
      this.#answer = withMessage(this.#answer, {text: '', ending: 'work'});
      Object.assign(message, {text: '', isPassageOver: false});
    }
  }

  #user({isSynthetic, message}: UserMessage): void {
    const asksForRest = asObjects(asObject(message).content).some(({text}) => RESUME.test(asString(text)));
    if (isSynthetic === true && asksForRest) this.#stopped('max_tokens');
  }

  #stopped(reason: unknown): void {
    const message = this.#message;
    if (message.ending !== 'work') message.ending = entryOf(ENDINGS, reason) ?? message.ending;
  }

  #begin(next: Incoming): void {
    const {ending, isPassageOver} = this.#message;
    // Otherwise a block that never finished is not in the conversation, and the model says it again.
    if (ending === 'turn') this.#finishBlock();
    const {text} = this.#message;
    this.#answer = withMessage(this.#answer, {text, ending: ending === 'cut-off' && isPassageOver ? 'pause' : ending});
    this.#message = next;
  }

  #append(text: string): void {
    const message = this.#message;
    if (text === '') return;
    const goesOn = message.open || (message.text ? !message.isPassageOver : this.#answer.isCutOff);
    if (this.#hasReported && !goesOn) this.#channel.report({type: 'text', text: '\n\n'});
    this.#hasReported = true;
    this.#channel.report({type: 'text', text});
    message.open ??= new TextBuffer();
    message.open.append(text);
  }

  /** `whole` is the block as Claude Code repeats it. */
  #finishBlock(whole = ''): void {
    const message = this.#message;
    if (!message.open) return;
    Object.assign(message, {
      text: textWith(message, whole || String(message.open)),
      open: undefined,
      isPassageOver: false,
    });
  }
}

function incoming(id: string): Incoming {
  return {id, isStreamed: false, text: '', ending: 'pause', isPassageOver: false};
}

function textWith({text, isPassageOver}: Incoming, block: string): string {
  return isPassageOver ? joined(text, block) : text + block;
}
