import {asObjects, asString, type Channel, type Frame} from '../../src/provider.js';
import type {Answer, Phase} from './answer.js';
import {unanswered} from './notices.js';
import {ITEMS, PHASES} from './protocol.js';

/** Reports the model's messages as text, and hands those that are not commentary to the answer. */
export class Messages {
  readonly #channel: Channel;
  readonly #answer: Answer;
  readonly #phases = new Map<string, Phase | 'commentary'>();
  readonly #streamed = new Set<string>();
  /** By text, since the thread's history gives a message another id. */
  readonly #written = new Set<string>();
  #current: string | undefined;

  constructor(channel: Channel, answer: Answer) {
    this.#channel = channel;
    this.#answer = answer;
  }

  started(item: Frame): void {
    this.#phases.set(asString(item.id), phaseOf(item));
  }

  delta(id: string, text: string): void {
    if (text === '') return;
    if (id !== this.#current) {
      if (this.#current !== undefined) this.#channel.report({type: 'text', text: '\n\n'});
      this.#current = id;
      this.#streamed.add(id);
    }
    this.#channel.report({type: 'text', text});
    const phase = this.#phases.get(id) ?? 'unmarked';
    if (phase !== 'commentary') this.#answer.streamed(id, phase, text);
  }

  completed(item: Frame): void {
    const [id, text, phase] = [asString(item.id), asString(item.text), phaseOf(item)];
    if (text === '') return;
    this.started(item);
    this.#written.add(text);
    if (!this.#streamed.has(id)) this.delta(id, text);
    if (phase === 'commentary') this.#answer.withdraw(id);
    else this.#answer.written(id, phase, text);
    const questions = asObjects(item.questions).map(({title}) => asString(title));
    if (questions.length > 0) this.#channel.report(unanswered('Codex', questions.join(' ')));
  }

  /** `items` is a completed turn's own summary, which may hold a message that was never announced. */
  summarized(items: Frame[]): void {
    const last = items.slice(items.findLastIndex(({type}) => ITEMS.get(asString(type)) === 'tool') + 1);
    const unseen = last.filter(({type, text}) => type === 'agentMessage' && !this.#written.has(asString(text)));
    for (const item of unseen) this.completed(item);
  }
}

function phaseOf(item: Frame): Phase | 'commentary' {
  // A note or a question to the user in the middle of the work. Codex marks it as final.
  if (item.delivery === 'async') return 'commentary';
  return PHASES.get(asString(item.phase)) ?? 'unmarked';
}
