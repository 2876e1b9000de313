import {excerpt} from '../base/text.js';
import {type Fact, type Question, unwrapped} from './facts.js';
import type {History} from './history.js';
import type {Usage} from './outcome.js';
import {COMMANDS, type CommandStage, STATES} from './stages.js';

/** What an unsettled call is at. `activeAt` is the time of its last sign of work, counted as a fact's `at` is. */
export type Activity = {
  doing: string;
  activeAt: number;
  sessionId?: string;
  usage?: Usage;
  pending?: Question[];
  /** The ISO time at which the usage limit that it waits for is tried again. */
  pausedUntil?: string;
  /** The last question to close got no answer. */
  hasLapsed?: boolean;
};

/** Later releases may add states. */
export type Progress = {provider: string; state: string; sessionId?: string; usage?: Usage; openTools: number};

export function progressOf({provider, isDecided, hasPrompted, stage, transcript, usage}: History): Progress {
  const atWork = stage.name in COMMANDS ? COMMANDS[stage.name as CommandStage].state : 'running';
  const {sessionId, openTools} = transcript;
  const state = isDecided ? 'stopping' : (STATES[stage.name] ?? (hasPrompted ? atWork : 'starting'));
  return {provider, state, sessionId, usage, openTools: openTools.size};
}

const SIGNS_OF_WORK: Fact['type'][] = ['started', 'text', 'tool-start', 'tool-end', 'progress'];

const SHELL_AROUND = /^\S*\/(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"\\]*)"|(\S+))$/;

/** A tool in one line. Codex gives a command with the shell that it puts round it. */
export function briefTitle(title: string): string {
  const [, ...scripts] = SHELL_AROUND.exec(title) ?? [];
  return excerpt(scripts.find(Boolean) ?? title);
}

/** Follows facts, each already folded into `history`. */
export class ActivityWatch {
  readonly #history: History;
  readonly #questions = new Map<number, Question>();
  /** None while the agent's tools tell it. */
  #doing: string | undefined = 'starting';
  #activeAt = 0;
  #hasLapsed = false;
  #pausedUntil: string | undefined;

  constructor(history: History) {
    this.#history = history;
  }

  add(fact: Fact): void {
    const own = unwrapped(fact);
    if (own.type === 'queued' || own.type === 'launch' || fact.type === 'stage')
      this.#pausedUntil = own.type === 'queued' ? own.until : undefined;
    switch (fact.type) {
      case 'text':
        this.#doing = 'writing';
        break;
      case 'started':
      case 'tool-start':
      case 'tool-end':
        this.#doing = undefined;
        break;
      case 'queued':
        this.#doing = fact.waitsFor ? `waiting for ${fact.waitsFor}` : 'waiting in the queue';
        break;
      case 'launch':
        if (!fact.isCommand) this.#doing = 'starting';
        break;
      case 'command':
        this.#doing = `${COMMANDS[fact.stage].state} with ${excerpt(fact.command)}`;
        break;
      case 'stage':
      case 'retry':
        this.#doing = fact.type === 'retry' ? 'waiting to retry' : (STATES[fact.name] ?? this.#doing);
        this.#questions.clear();
        break;
      case 'reviewing':
        this.#doing = `reviewing with ${fact.reviewers.join(' and ')}`;
        break;
      case 'reviewer':
        if (!SIGNS_OF_WORK.includes(fact.fact.type)) return;
        break;
      case 'retrying':
        // As for the watchdog, that is no work.
        this.#doing = `retrying: ${excerpt(fact.message)}`;
        return;
      case 'question':
        this.#questions.set(fact.number, fact.question);
        break;
      case 'approval-answered':
        if (this.#questions.delete(fact.number)) this.#hasLapsed = fact.hasLapsed === true;
        break;
      case 'progress':
        break;
      default:
        return;
    }
    this.#activeAt = fact.at;
  }

  /** The oldest first. */
  get pending(): Question[] {
    return this.#history.isDecided ? [] : [...this.#questions.values()];
  }

  get now(): Activity {
    const {pending} = this;
    const {sessionId} = this.#history.transcript;
    const {usage} = this.#history;
    const asking = pending.length > 0 && {pending, hasLapsed: this.#hasLapsed};
    return {
      doing: this.#inWords(pending[0]),
      activeAt: this.#activeAt,
      ...(sessionId && {sessionId}),
      ...(usage && {usage}),
      ...(this.#pausedUntil && {pausedUntil: this.#pausedUntil}),
      ...asking,
    };
  }

  #inWords(question: Question | undefined): string {
    const {isDecided, transcript} = this.#history;
    if (isDecided) return 'ending its processes';
    if (question) return `waiting for approval of ${briefTitle(question.detail)}`;
    const tool = [...transcript.openTools.values()].at(-1);
    return this.#doing ?? (tool ? briefTitle(tool.title) : 'thinking');
  }
}
