import {Latch} from '../../base/clock.js';
import {messageOf} from '../../base/errors.js';
import {ActivityWatch, briefTitle} from '../../outcome/activity.js';
import {type CallEvent, narrator} from '../../outcome/events.js';
import type {Fact, Question} from '../../outcome/facts.js';
import {History} from '../../outcome/history.js';
import type {Outcome} from '../../outcome/outcome.js';
import type {System} from '../../process/system.js';
import type {Output} from '../output.js';
import {taskLines} from '../task-lines.js';
import {endingLines, seconds} from './figures.js';
import {pendingLines, questionLines, readAnswer} from './question.js';
import {type Layout, Screen} from './screen.js';
import {shortId} from './short-id.js';
import {WorkLines} from './work-lines.js';

const SILENCE_MS = 15_000;
const KEPT_TEXT = 64 * 1024;

/** `createdAt` is a date. `interrupt` is for a Ctrl-C that comes as a key. */
export type Watched = Omit<Layout, 'footer'> & {
  /** Default: the one that its first fact has. */
  id?: string;
  cwd: string;
  createdAt: number;
  answer(requestId: string, allowed: boolean): Promise<boolean>;
  interrupt(): void;
};

/** Shows a call's work to a person, and puts its questions to them. */
export class View {
  readonly screen: Screen;
  readonly #call: Watched;
  readonly #out: Output;
  readonly #system: System;
  readonly #history = new History();
  readonly #activity = new ActivityWatch(this.#history);
  readonly #narrate: (fact: Fact) => void;
  readonly #work: WorkLines;
  /** Each opens when that question needs no answer any more. */
  readonly #questions = new Map<number, Latch>();
  #asking: Promise<void> = Promise.resolve();
  #lastText = '';

  constructor(call: Watched, out: Output, system: System) {
    this.#call = call;
    this.#out = out;
    this.#system = system;
    this.screen = new Screen(out, system.clock, {...call, footer: () => this.#footer()});
    this.#work = new WorkLines(this.screen.style, this.screen.isLive, call.cwd);
    this.#narrate = narrator(this.#history, event => this.#show(event));
  }

  readonly add = (fact: Fact): void => {
    const wasDecided = this.#history.isDecided;
    this.#history.add(fact);
    this.#activity.add(fact);
    this.screen.note(...this.#work.of(fact));
    this.screen.note(...taskLines(fact, this.#history).map(line => this.screen.style.fit(line)));
    this.#narrate(fact);
    if (fact.type === 'question') this.#queueQuestion(fact.number, fact.question);
    if (fact.type === 'approval-answered') this.#answered(fact);
    if (wasDecided || !this.#history.isDecided) return;
    this.#closeQuestions();
    this.screen.note(...this.#work.unfinished(fact.at));
  };

  say(text: string): void {
    this.screen.note(...this.screen.style.wrap(text));
  }

  /** With an outcome, it shows the ending, and the answer unless that has streamed. */
  async close(outcome?: Outcome): Promise<void> {
    const {screen} = this;
    this.#closeQuestions();
    await this.#asking;
    await screen.close();
    if (!outcome) return;
    const isShown = !screen.hasDropped && this.#lastText.includes(outcome.text.trim().slice(-KEPT_TEXT / 2));
    if (!isShown) screen.text(outcome.text);
    screen.note(...endingLines(outcome, screen.style));
    await screen.close();
  }

  get #id(): string {
    return this.#call.id ?? this.#history.accepted.id;
  }

  #show(event: CallEvent): void {
    const {screen} = this;
    if (event.type === 'notice')
      screen.note(
        ...screen.style.wrap(`${event.code}: ${event.message}`).map(row => screen.style.paint('yellow', row)),
      );
    if (event.type !== 'text') return;
    screen.text(event.text);
    this.#lastText += event.text;
    if (this.#lastText.length > 2 * KEPT_TEXT) this.#lastText = this.#lastText.slice(-KEPT_TEXT);
  }

  #footer(): string[] {
    const {style} = this.screen;
    const {doing, activeAt} = this.#activity.now;
    const elapsedMs = this.#system.clock.date() - this.#call.createdAt;
    const silence = elapsedMs - activeAt > SILENCE_MS && `silent ${seconds(elapsedMs - activeAt)}`;
    const parts = [style.fit(shortId(this.#id), 20), this.#history.provider, seconds(elapsedMs), silence, doing];
    return [style.paint('dim', style.fit(parts.filter(Boolean).join(' · ')))];
  }

  #queueQuestion(number: number, question: Question): void {
    const closed = new Latch();
    this.#questions.set(number, closed);
    this.#asking = this.#asking.then(() => this.#ask(question, closed)).catch(error => this.say(messageOf(error)));
  }

  async #ask(question: Question, closed: Latch): Promise<void> {
    const {screen} = this;
    const {clock, platform} = this.#system;
    if (closed.isOpen) return;
    const keyboard = process.stderr.isTTY ? await platform.openKeyboard() : undefined;
    if (!keyboard) return screen.note(...pendingLines(this.#id, question, screen.style));
    let isShown = false;
    const show = (): void => {
      const lines = questionLines(question, `${this.#history.provider} asks to use`, screen.style);
      const length = lines.length < process.stderr.rows ? '' : ` (${lines.length} lines; scroll up)`;
      this.#out.draw([...lines, screen.style.paint('bold', `Allow it${length}? [y/N] `)].join('\n'));
      isShown = true;
    };
    const allowed = await screen.hold(async () => {
      const answer = await readAnswer(keyboard, {clock, closed, show, interrupt: this.#call.interrupt});
      if (isShown && answer === undefined) this.#out.draw('\n');
      return answer;
    });
    if (allowed !== undefined && !(await this.#call.answer(question.requestId, allowed)))
      this.say('Your answer was not taken: another came first, or the time was up.');
  }

  #answered({number, allowed, hasLapsed, isWithdrawn, detail}: Extract<Fact, {type: 'approval-answered'}>): void {
    const {style} = this.screen;
    const refusal = hasLapsed ? 'denied, with no answer' : 'denied';
    const verdict = allowed ? 'allowed' : isWithdrawn ? 'withdrawn by the agent' : refusal;
    this.#questions.get(number)?.open();
    if (this.#questions.delete(number))
      this.screen.note(style.paint('dim', style.fit(`${verdict}: ${briefTitle(detail)}`)));
  }

  #closeQuestions(): void {
    for (const closed of this.#questions.values()) closed.open();
    this.#questions.clear();
  }
}
