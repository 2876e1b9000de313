import {type Channel, TextBuffer} from '../../src/provider.js';
import type {AdaptedSchema} from '../schema/index.js';

export type Phase = 'partial' | 'final' | 'unmarked';

type Part = {
  id: string;
  text: TextBuffer;
  phase: Phase;
  /** `written`: the message is whole. `sent`: so is the model's response that holds it. */
  state: 'streaming' | 'written' | 'sent';
  /** What made the model go on after it. Without that, an unmarked message that is not the last led to a tool. */
  followedBy?: 'challenge' | 'hook' | 'housekeeping';
};

/** Each report holds the whole answer, so an endless trail of pieces must not make one each. */
const MAX_TRAILING_PIECES = 100;

/** Puts the answer together from the messages that are not commentary. The reply to a challenge never replaces it. */
export class Answer {
  readonly #channel: Channel;
  readonly #schema: AdaptedSchema | undefined;
  #parts: Part[] = [];
  /** `standing`: a challenge came after a whole answer, so what the model says now is only the reply to that. */
  #state: 'open' | 'standing' = 'open';
  /** What it had answered before its newest input. That stands if it says no more. */
  #superseded = '';
  #reported = '';
  /** Counts once the turn is over. */
  #trailingPieces: number | undefined;

  constructor(channel: Channel, schema: AdaptedSchema | undefined) {
    this.#channel = channel;
    this.#schema = schema;
  }

  streamed(id: string, phase: Phase, text: string): void {
    if (this.#state === 'standing') return;
    const part = this.#partFor(id, phase);
    part.text.append(text);
    if (this.#trailingPieces !== undefined && this.#trailingPieces++ < MAX_TRAILING_PIECES) this.#report();
  }

  written(id: string, phase: Phase, text: string): void {
    if (this.#state === 'standing') return;
    Object.assign(this.#partFor(id, phase), {text: new TextBuffer(text), phase, state: 'written'});
    if (phase === 'final' || this.#trailingPieces !== undefined) this.#report();
  }

  /** The message turned out to be commentary. */
  withdraw(id: string): void {
    this.#parts = this.#parts.filter(part => part.id !== id);
  }

  responseEnded(): void {
    for (const part of this.#parts) if (part.state === 'written') part.state = 'sent';
  }

  challenged(): void {
    const last = this.#parts.at(-1);
    if (last && this.#isWhole(last)) this.#state = 'standing';
    for (const part of this.#parts) part.followedBy = 'challenge';
  }

  /** A hook did not let the turn end. What the model adds continues its answer. */
  continued(): void {
    for (const part of this.#parts) if (part.state !== 'streaming') part.followedBy = 'hook';
  }

  /** The model used a tool that does none of the task, such as its plan. What it wrote before may be its answer. */
  housekeepingDone(): void {
    for (const part of this.#parts) if (part.state !== 'streaming') part.followedBy ??= 'housekeeping';
  }

  toolStarted(): void {
    if (this.#state === 'standing') this.reopen();
    else this.#keep(part => part.followedBy === 'hook' || (part.phase !== 'unmarked' && part.state !== 'streaming'));
  }

  /** The model has new input, and will answer anew. */
  reopen(): void {
    this.#state = 'open';
    this.#superseded = this.#compose(this.#parts.filter(({state}) => state !== 'streaming')) || this.#superseded;
    this.#keep(({phase, state}) => phase === 'partial' && state !== 'streaming');
  }

  /** The model's turn is over, but the call may ask it for another. */
  pause(): void {
    this.#report();
  }

  conclude(): void {
    this.#trailingPieces = 0;
    this.#report();
  }

  /** Once an answer is reported, streamed text no longer reaches the outcome by itself. */
  cutShort(): void {
    if (this.#reported !== '') this.#report();
  }

  #isWhole({phase, state}: Part): boolean {
    if (phase === 'partial' || state === 'streaming') return false;
    return phase === 'final' || state === 'sent' || this.#schema !== undefined;
  }

  #partFor(id: string, phase: Phase): Part {
    const known = this.#parts.findLast(part => part.id === id);
    if (known) return known;
    // Codex forgets a message whose stream broke, and the model writes it again.
    this.#keep(
      part =>
        part.followedBy !== undefined ||
        part.state === 'written' ||
        (part.state === 'sent' && part.phase !== 'unmarked'),
    );
    const part: Part = {id, text: new TextBuffer(), phase, state: 'streaming'};
    this.#parts.push(part);
    return part;
  }

  #keep(belongs: (part: Part) => boolean): void {
    if (this.#trailingPieces !== undefined) return;
    this.#parts = this.#parts.filter(belongs);
  }

  #report(): void {
    const whole = this.#compose(this.#parts) || this.#superseded;
    const text = this.#schema?.restore(whole) ?? whole;
    if (text === '' || text === this.#reported) return;
    this.#reported = text;
    this.#channel.report({type: 'answer', text});
  }

  #compose(all: Part[]): string {
    // A model that marks its answer leaves only its asides unmarked.
    const hasFinal = all.some(({phase}) => phase === 'final');
    const parts = all.filter(
      ({phase, followedBy}) => !hasFinal || phase !== 'unmarked' || (followedBy && followedBy !== 'housekeeping'),
    );
    const texts = parts.map(({text}) => text.toString());
    if (this.#schema) return jsonOf(texts);
    const isRepeated = (text: string, index: number): boolean =>
      parts[index]?.followedBy ? texts.slice(index + 1).some(later => later.includes(text)) : texts[index + 1] === text;
    return texts.filter((text, index) => !isRepeated(text, index)).join('\n\n');
  }
}

/** A value may be split over several messages, and anything in front of it would spoil it. */
function jsonOf(texts: string[]): string {
  let joined = '';
  for (const text of texts.toReversed()) {
    joined = text + joined;
    if (texts.length === 1 || isJson(joined)) return joined;
  }
  return texts.join('\n\n');
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
