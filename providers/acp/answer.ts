import {type Channel, TextBuffer} from '../../src/provider.js';

const BREAK = '\n\n';

/** `lead` parts it from the message before. A retracted message has no `body` until the agent starts it again. */
type Message = {lead: string; body?: TextBuffer};
/** What has come between the last chunk and the next. After `hook`, the model adds to an answer that it had finished. */
type Gap = 'nothing' | 'pause' | 'hook' | 'work';

/**
 * Streams the agent's text, and keeps its answer. ACP does not mark commentary, so the answer is all the messages
 * since the agent last did work, after any that the model had already finished as its answer.
 */
export class Answer {
  readonly #channel: Channel;
  readonly #isJson: boolean;
  /** No later work turns these into commentary. */
  #finished: Message[] = [];
  #open: Message[] = [];
  /** `given`: the open messages ended a turn, so they count until other words take their place. */
  #standing: 'draft' | 'commentary' | 'given' = 'draft';
  #last = {id: '', text: ''};
  #gap: Gap = 'nothing';

  constructor(channel: Channel, isJson: boolean) {
    this.#channel = channel;
    this.#isJson = isJson;
  }

  /** `undefined` if the agent has said nothing, or only commentary. */
  get text(): string | undefined {
    const whole = joined(this.#standing === 'commentary' ? this.#finished : [...this.#finished, ...this.#open]);
    return (this.#isJson && this.#json) || whole || undefined;
  }

  get lastMessage(): string {
    return String((this.#open.at(-1) ?? this.#finished.at(-1))?.body ?? '');
  }

  /** Whether the agent has said anything since its last work. */
  get isFresh(): boolean {
    return this.lastMessage !== '' && this.#gap !== 'work';
  }

  say(id: string, text: string): void {
    if (text === '') return;
    const isNew = id && this.#last.id ? id !== this.#last.id : this.#gap !== 'nothing' || id !== this.#last.id;
    if (isNew || this.#open.length === 0) this.#beginMessage(text);
    const message = this.#open.at(-1) as Message;
    message.body ??= new TextBuffer();
    message.body.append(text);
    this.#last = {id, text};
    this.#gap = 'nothing';
    this.#standing = 'draft';
    this.#channel.report({type: 'text', text});
  }

  /** What was said since the last work is commentary. */
  worked(): void {
    this.#gap = 'work';
    if (this.#standing === 'draft') this.#standing = 'commentary';
  }

  /** Work has ended beside the agent. That can be in mid-message, which only an id would show. */
  workedAside(): void {
    if (this.#last.id) this.#gap = 'work';
    else this.paused();
  }

  /** What follows is another message of the same answer. */
  paused(): void {
    if (this.#gap === 'nothing') this.#gap = 'pause';
  }

  /** The model has finished its answer. If a hook sends it on, what follows is added to that. */
  finished(): void {
    if (this.#standing === 'commentary') return;
    this.#finished.push(...this.#open.splice(0));
    this.#gap = 'hook';
  }

  /** The turn is over. If the agent takes another and works in it, that gives the answer anew. */
  turnEnded(): void {
    const kept = this.#standing === 'commentary' ? this.#finished : [...this.#finished, ...this.#open];
    if (kept.length === 0) return;
    this.#finished = [];
    this.#open = kept;
    this.#standing = 'given';
  }

  /** The message was cut off, and the agent starts it again. */
  retract(): void {
    const message = this.#open.at(-1);
    if (message && this.#gap === 'nothing') message.body = undefined;
    this.paused();
  }

  /** Under a schema, a remark before or after the JSON can be told from it. */
  get #json(): string | undefined {
    const all = [...this.#finished, ...this.#open];
    const groups = [all, all.slice(1), this.#open, ...all.toReversed().map(message => [message]), this.#finished];
    return groups.map(joined).find(isJson);
  }

  #beginMessage(next: string): void {
    if (this.#gap === 'work') this.#open = [];
    const previous = this.#open.at(-1);
    if (previous && !previous.body) return;
    // A message that a token limit cut goes on in mid-sentence, even in mid-word.
    const isParagraph = !this.#isJson && /[.!?:]$/.test(this.#last.text) && /^[\p{Lu}#*`-]/u.test(next);
    const isApart = isParagraph || this.#gap === 'work' || this.#gap === 'hook';
    const lead = isApart && this.#last.text !== '' ? BREAK : '';
    if (lead) this.#channel.report({type: 'text', text: lead});
    this.#open.push({lead});
  }
}

function joined(messages: Message[]): string {
  const said = messages.filter(({body}) => body);
  return said.map(({lead, body}, index) => (index > 0 ? lead : '') + body).join('');
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text.trim().replace(/^```\w*|```$/g, ''));
    return true;
  } catch {
    return false;
  }
}
