import {asObject, asObjects, asString, type Channel, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {type AdaptedSchema, asStrictOutput} from '../schema/index.js';
import {endingOf, failureOf, NEVER_ASKED} from './failures.js';
import type {ModelRequests} from './model-requests.js';
import type {Prompts} from './prompts.js';
import {THREAD_STATUSES, TURN_STATUSES} from './protocol.js';
import {readTurn, type Thread} from './thread.js';
import {Work} from './work.js';

type State =
  | {is: 'unasked' | 'over'}
  /** `turn/start` is sent, and Codex has not yet named the turn. */
  | {is: 'asked'; reply: Promise<unknown>}
  | {is: 'open'; id: string; isIdle: boolean; lateSteers: string[]}
  /** The model has ended its turn, and sub-agents have not. `endedTurns` is their count at that moment. */
  | {is: 'waiting'; endedTurns: number};

/** Codex starts no turn for a sub-agent's result, and can add it to the history after ours has begun. So we quote it. */
const SUB_AGENTS_DONE =
  'Automatic message: your sub-agents have now finished. Give your final answer again, in full, with their results.';

const LOGIN_RENEWED = 'Automatic message: the request failed, and is now repeated. Go on with the task.';

/** The turns of the call's thread: one, and another each time the model ends one before its sub-agents have. */
export class Turns {
  readonly work: Work;
  /** Set while the verdict waits for the disk. */
  ending: Promise<unknown> | undefined;
  readonly #channel: Channel;
  readonly #rpc: JsonRpc;
  readonly #setup: Setup;
  readonly #threadId: string;
  /** An earlier call has had a turn in this process, and a command of that may still be running. */
  readonly #isFollowUp: boolean;
  readonly #schema: AdaptedSchema | undefined;
  readonly #requests: ModelRequests;
  readonly #prompts: Prompts;
  readonly #turns = new Map<string, 'earlier' | 'ours'>();
  #state: State = {is: 'unasked'};
  #isInterrupted = false;
  /** The newest turn's, until Codex has put it into the history. */
  #unrecordedInput: Frame[] | undefined;

  constructor(channel: Channel, rpc: JsonRpc, setup: Setup, thread: Thread, requests: ModelRequests, prompts: Prompts) {
    this.#requests = requests;
    this.#prompts = prompts;
    this.#channel = channel;
    this.#rpc = rpc;
    this.#setup = setup;
    this.#threadId = thread.id;
    this.#isFollowUp = thread.earlierTotals !== undefined;
    this.#schema = setup.schema && asStrictOutput(setup.schema);
    this.work = new Work(channel, rpc, setup, thread, this.#schema);
  }

  start(prompt: string): Promise<void> {
    const {request} = this.#schema ?? {};
    const {images = []} = this.#setup;
    const pictures = this.#state.is === 'unasked' ? images.map(({path}) => ({type: 'localImage', path})) : [];
    const prepared = this.#prompts.prepare(request ? `${prompt}\n\n${request}` : prompt);
    return this.#ask(prepared.then(items => [...pictures, ...items]));
  }

  /** Codex lets a tool finish first, but drops a response that is still streaming. */
  async steer(text: string): Promise<unknown> {
    if (this.#state.is === 'asked') await this.#state.reply;
    const state = this.#state;
    if (state.is === 'waiting') return this.#goOn(text);
    if (state.is !== 'open') throw new Error('The turn is over.');
    return this.#steer(this.#threadId, state.id, text).catch(error => {
      // Codex refuses a moment before it announces the turn's end. With sub-agents at work, the call goes on.
      if (this.#state !== state) return this.steer(text);
      if (this.work.subAgents.state === 'done') throw error;
      state.lateSteers.push(text);
    });
  }

  async challenge(text: string): Promise<unknown> {
    const {tools, subAgents, challenges} = this.work;
    // Any input would wake the model early. It is enough that Codex still answers.
    if (tools.isSleeping) return ping(this.#rpc).then(() => this.#channel.report({type: 'progress'}));
    challenges.add(text);
    if (this.#state.is === 'open') return this.#steer(this.#threadId, this.#state.id, text);
    return Promise.allSettled(subAgents.openTurns.map(({threadId, turnId}) => this.#steer(threadId, turnId, text)));
  }

  async interrupt(): Promise<void> {
    const interrupt = (turn: Frame): Promise<Frame> => this.#rpc.request('turn/interrupt', turn);
    this.#isInterrupted = true;
    this.work.answer.cutShort();
    this.work.nameCutOff();
    const subAgents = Promise.allSettled(this.work.subAgents.openTurns.map(interrupt));
    if (this.#state.is === 'asked') await this.#state.reply;
    if (this.#state.is === 'open') await interrupt({threadId: this.#threadId, turnId: this.#state.id});
    await subAgents;
    if (this.#state.is === 'waiting') this.#finish(endingOf({status: 'interrupted'}));
  }

  async probe(): Promise<void> {
    const state = this.#state;
    if (state.is === 'waiting') {
      this.work.subAgents.dropDoubtful();
      this.#checkSubAgents();
    }
    if (state.is !== 'open' || !state.isIdle) return;
    const turn = await readTurn(this.#rpc, this.#threadId, state.id);
    if (!turn || TURN_STATUSES.get(asString(turn.status)) !== 'over' || this.#state !== state) return;
    const message = 'Codex went idle without turn/completed; the verdict is from thread/read.';
    this.#channel.report({type: 'warning', message});
    this.#ended(turn, state.lateSteers);
  }

  limitsChanged(snapshot: Frame): void {
    this.#requests.answered(snapshot);
    // It follows each response, also one that is empty.
    if (this.#state.is === 'open') this.work.wasModelHeard = true;
  }

  take(method: string, params: Frame): void {
    const threadId = asString(params.threadId);
    const turnId = asString(params.turnId ?? asObject(params.turn).id);
    const isUsage = method === 'thread/tokenUsage/updated';
    const isStart = method === 'turn/started';
    if (isStart && this.#state.is === 'over') this.#channel.report({type: 'not-at-rest'});
    if (threadId !== this.#threadId) {
      // A sub-agent that is given our history also repeats our last usage.
      if (this.#state.is === 'unasked' || (isUsage && this.#turns.has(turnId))) return;
      this.work.take(threadId, turnId, method, params);
      this.#checkSubAgents();
      return;
    }
    if (this.#state.is === 'unasked') this.#turns.set(turnId, 'earlier');
    // A turn's frames can overtake the reply that names it. A resume replays the usage of an earlier turn.
    else if (this.#isFollowUp ? isStart : !isUsage) this.#open(turnId);
    if (this.#turns.get(turnId) === 'ours' || method === 'thread/goal/cleared') {
      this.work.take(threadId, turnId, method, params);
    } else if (isUsage) this.work.tokens.isNew(threadId, asObject(params.tokenUsage));
    if (this.#state.is === 'open' && (turnId === '' || turnId === this.#state.id))
      this.#follow(this.#state, method, params);
  }

  #follow(turn: Extract<State, {is: 'open'}>, method: string, params: Frame): void {
    if (method === 'turn/completed') this.#ended(asObject(params.turn), turn.lateSteers);
    if (method === 'thread/status/changed') {
      turn.isIdle = THREAD_STATUSES.get(asString(asObject(params.status).type)) !== 'busy';
      if (turn.isIdle) this.#channel.report({type: 'idle'});
    }
    if (method === 'item/completed' && asObject(params.item).type === 'userMessage') this.#unrecordedInput = undefined;
    if (method === 'error') this.#requests.failed(params);
  }

  #ask(prepared: Promise<Frame[]>): Promise<void> {
    const {model, effort} = this.#setup;
    const settings = {
      threadId: this.#threadId,
      outputSchema: this.#schema?.schema,
      effort,
      ...(this.#isFollowUp && {model}),
    };
    const reply = prepared.then(async input => {
      this.#unrecordedInput = input;
      const {turn} = await this.#rpc.request('turn/start', {...settings, input});
      this.#open(asString(asObject(turn).id));
    });
    this.#state = {is: 'asked', reply};
    return reply;
  }

  /** While we wait, Codex may also start a turn by itself. */
  #open(id: string): void {
    if (id === '' || this.#turns.has(id) || (this.#state.is !== 'asked' && this.#state.is !== 'waiting')) return;
    this.#turns.set(id, 'ours');
    this.#state = {is: 'open', id, isIdle: false, lateSteers: []};
    this.#channel.report({type: 'started'});
  }

  #ended(turn: Frame, lateSteers: string[]): void {
    const {messages, answer, hooks, subAgents, wasModelHeard} = this.work;
    const items = asObjects(turn.items);
    if (!this.#isInterrupted && this.#requests.login.mayHaveLostRace(asObject(turn.error))) {
      void this.#orFail(this.#ask(this.#inputAfterRenewal(lateSteers)));
      return;
    }
    if (turn.status !== 'completed') {
      answer.cutShort();
      this.#finish(hooks.failure ?? this.#requests.failureOf(turn));
      return;
    }
    messages.summarized(items);
    answer.pause();
    const wasAnswered = wasModelHeard || items.some(({type}) => type === 'agentMessage');
    const failure = hooks.failure ?? (wasAnswered ? undefined : NEVER_ASKED);
    if (failure) {
      this.#finish(failure);
    } else if (lateSteers.length > 0 && !this.#isInterrupted) {
      void this.#goOn(lateSteers.join('\n\n'));
    } else if (subAgents.state === 'done') {
      this.#finish(undefined);
    } else {
      this.#state = {is: 'waiting', endedTurns: subAgents.endedTurns};
      this.#checkSubAgents();
    }
  }

  #checkSubAgents(): void {
    const {state, endedTurns} = this.work.subAgents;
    if (this.#state.is !== 'waiting' || this.#isInterrupted || state === 'working') return;
    // That has `probe` called after a while.
    if (state === 'doubtful') this.#channel.report({type: 'idle'});
    else if (endedTurns === this.#state.endedTurns) this.#finish(undefined);
    else void this.#goOn([SUB_AGENTS_DONE, ...this.work.subAgents.takeLastWords()].join('\n'));
  }

  #goOn(text: string): Promise<void> {
    return this.#orFail(this.start(text));
  }

  async #inputAfterRenewal(lateSteers: string[]): Promise<Frame[]> {
    await this.#requests.login.waitForWinner();
    return [
      ...(this.#unrecordedInput ?? []),
      ...(await this.#prompts.prepare([LOGIN_RENEWED, ...lateSteers].join('\n\n'))),
    ];
  }

  #orFail(asking: Promise<void>): Promise<void> {
    return asking.catch(error => this.#finish(failureOf({message: (error as Error).message})));
  }

  #finish(failure: Failure | undefined): void {
    const {answer, tools} = this.work;
    this.#state = {is: 'over'};
    if (!failure) answer.conclude();
    const report = (): void => {
      this.ending = undefined;
      const ending = failure ?? tools.sandbox?.conclude();
      if (ending || !this.#setup.staysAlive) this.work.nameCutOff();
      this.#channel.report(ending ?? {type: 'completed'});
    };
    this.ending = this.work.readSessionFiles(!failure)?.then(report, report);
    if (!this.ending) report();
  }

  async #steer(threadId: string, expectedTurnId: string, text: string): Promise<Frame> {
    return this.#rpc.request('turn/steer', {threadId, expectedTurnId, input: await this.#prompts.prepare(text)});
  }
}

/** A round trip that spends no tokens. A refusal is an answer too. */
export function ping(rpc: JsonRpc): Promise<unknown> {
  return rpc.request('thread/loaded/list', {}).catch(() => undefined);
}
