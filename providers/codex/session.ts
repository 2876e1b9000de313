import {
  asNumber,
  asObject,
  asObjects,
  asString,
  type Channel,
  CLIENT_INFO,
  type Frame,
  type Inspection,
  type JsonRpc,
  jsonRpc,
  type Session,
  type Setup,
} from '../../src/provider.js';
import {Answer} from './answer.js';
import {failureOf, resumeFailureOf, wordsOf} from './failures.js';
import {Items} from './items.js';
import {ceilingFor, hookWarning} from './permissions.js';
import {isProgress} from './progress.js';
import {answerRequest} from './requests.js';

/** One thread and one turn of `codex app-server`. */
export class CodexSession implements Session {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #rpc: JsonRpc;
  readonly #items: Items;
  readonly #answer: Answer;
  readonly #challenges = new Set<string>();
  readonly #usage = {inputTokens: 0, outputTokens: 0, cachedTokens: 0};
  #version: string | undefined;
  #turnSettings: Frame = {};
  #threadId: string | undefined;
  /** `asked`: `turn/start` is sent, and Codex has not yet named the turn. */
  #turn: {state: 'none' | 'asked'; id?: undefined} | {state: 'open'; id: string} = {state: 'none'};
  readonly #earlierTurns = new Set<string>();

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#answer = new Answer(channel, setup.schema !== undefined);
    this.#items = new Items(channel, this.#answer);
    this.#rpc = jsonRpc(channel.send, {
      notification: (method, params) => this.#notification(method, params),
      request: (method, params) => answerRequest(method, params, channel, id => this.#items.titleOf(id)),
    });
  }

  receive(frame: Frame): Promise<void> | undefined {
    return this.#rpc.receive(frame);
  }

  async handshake(): Promise<void> {
    const {model, instructions, resume} = this.#setup;
    const hello = {clientInfo: CLIENT_INFO, capabilities: {experimentalApi: true}};
    const {userAgent, codexHome} = await this.#rpc.request('initialize', hello);
    this.#version = /^[^/]*\/(\S+)/.exec(asString(userAgent))?.[1];
    this.#rpc.notify('initialized');
    const ceiling = await ceilingFor(this.#setup, asString(codexHome), this.#rpc, this.#channel);
    this.#turnSettings = ceiling.turn;
    const settings = {model, developerInstructions: instructions, ...ceiling.thread};
    const {thread} = await (resume === undefined ? this.#startThread(settings) : this.#resumeThread(resume, settings));
    this.#threadId = asString(asObject(thread).id);
    if (!this.#threadId) throw new Error('Codex started a thread without an id. Is this program `codex`?');
    this.#channel.report({type: 'session', sessionId: this.#threadId});
  }

  /** A refusal is an answer too. */
  ping(): Promise<unknown> {
    return this.#rpc.request('thread/loaded/list', {}).catch(() => undefined);
  }

  async start(prompt: string): Promise<void> {
    this.#turn = {state: 'asked'};
    const params = {threadId: this.#threadId, input: inputOf(prompt), outputSchema: this.#setup.schema};
    const {turn} = await this.#rpc.request('turn/start', {...params, ...this.#turnSettings});
    this.#open(asString(asObject(turn).id));
  }

  /** Codex lets a tool finish first, but drops a response that is still streaming. */
  steer(text: string, isChallenge = false): Promise<Frame> {
    if (isChallenge) this.#challenges.add(text);
    return this.#rpc.request('turn/steer', {
      threadId: this.#threadId,
      expectedTurnId: this.#turn.id,
      input: inputOf(text),
    });
  }

  interrupt(): Promise<Frame> {
    return this.#rpc.request('turn/interrupt', {threadId: this.#threadId, turnId: this.#turn.id});
  }

  async probe(): Promise<void> {
    const {thread} = await this.#rpc.request('thread/read', {threadId: this.#threadId, includeTurns: true});
    const turn = asObjects(asObject(thread).turns).find(({id}) => id === this.#turn.id);
    if (!turn || !['completed', 'failed', 'interrupted'].includes(asString(turn.status))) return;
    const message = 'Codex went idle without turn/completed; the verdict is from thread/read.';
    this.#channel.report({type: 'warning', message});
    this.#end(turn);
  }

  async inspect(): Promise<Inspection> {
    const {account, requiresOpenaiAuth} = await this.#rpc.request('account/read', {refreshToken: false});
    return {version: this.#version, loggedIn: Boolean(account) || requiresOpenaiAuth === false};
  }

  #startThread(settings: Frame): Promise<Frame> {
    // No `cwd`: Codex would mark that folder as trusted in the user's config.toml. It takes its process's folder.
    const params = {...settings, ephemeral: false};
    // The default history also copies each item into SQLite, which slows every turn. The plain one is experimental to ask for.
    const plain = this.#rpc.request('thread/start', {...params, historyMode: 'legacy'});
    return plain.catch(() => this.#rpc.request('thread/start', params));
  }

  async #resumeThread(threadId: string, settings: Frame): Promise<Frame> {
    const {cwd, instructions} = this.#setup;
    // Without these, the thread would go on working, and writing, in its old folder.
    const folder = {cwd, runtimeWorkspaceRoots: [cwd]};
    const params = {...settings, ...folder, threadId, excludeTurns: true};
    const resumed = await this.#rpc.request('thread/resume', params).catch(error => {
      const failure = resumeFailureOf(error, threadId);
      if (failure) this.#channel.report(failure);
      throw error;
    });
    if (instructions) {
      // Codex does not show a resumed thread its new `developerInstructions`.
      const message = {type: 'message', role: 'developer', content: [{type: 'input_text', text: instructions}]};
      await this.#rpc.request('thread/inject_items', {threadId, items: [message]});
    }
    return resumed;
  }

  #open(id: string): void {
    if (id === '') return;
    this.#turn = {state: 'open', id};
    this.#channel.report({type: 'started'});
  }

  #notification(method: string, params: Frame): void {
    // Sub-agents share the pipe, under their own threads.
    if (params.threadId !== this.#threadId) {
      if (this.#turn.state === 'open' && isProgress(method, params, false)) this.#channel.report({type: 'progress'});
      return;
    }
    const turnId = asString(params.turnId ?? asObject(params.turn).id);
    if (this.#turn.state === 'none') this.#earlierTurns.add(turnId);
    // Our turn's frames can overtake the reply that names it. A resume replays the usage of an earlier turn.
    const isReplay = method === 'thread/tokenUsage/updated' || this.#earlierTurns.has(turnId);
    if (this.#turn.state === 'asked' && !isReplay) this.#open(turnId);
    if (this.#turn.state !== 'open') return;
    if (turnId === this.#turn.id) this.#turnNotification(method, params);
    else if (method === 'thread/status/changed' && asObject(params.status).type !== 'active') {
      this.#channel.report({type: 'idle'});
    }
  }

  #turnNotification(method: string, params: Frame): void {
    if (isProgress(method, params, true)) this.#channel.report({type: 'progress'});
    switch (method) {
      case 'item/agentMessage/delta':
        this.#items.delta(asString(params.itemId), asString(params.delta));
        break;
      case 'item/started':
        this.#begin(asObject(params.item));
        break;
      case 'item/completed':
        this.#items.completed(asObject(params.item));
        break;
      case 'thread/tokenUsage/updated':
        this.#answer.responseEnded();
        this.#count(asObject(asObject(params.tokenUsage).last));
        break;
      case 'error': {
        const error = asObject(params.error);
        if (params.willRetry === true) this.#channel.report({type: 'retrying', message: wordsOf(error)});
        else this.#channel.report({...failureOf(error), provisional: true});
        break;
      }
      case 'hook/started': {
        const message = hookWarning(asObject(params.run));
        if (message) this.#channel.report({type: 'warning', message});
        break;
      }
      case 'turn/completed':
        this.#end(asObject(params.turn));
        break;
    }
  }

  /** A steer comes back as an item at the moment when the model is given it. */
  #begin(item: Frame): void {
    if (item.type !== 'userMessage') this.#items.started(item);
    else if (asObjects(item.content).some(({text}) => this.#challenges.has(asString(text)))) this.#answer.challenged();
    else this.#answer.reopen();
  }

  /** Sums each request's own figures, because Codex's total is the whole thread's. */
  #count(last: Frame): void {
    this.#usage.inputTokens += asNumber(last.inputTokens);
    this.#usage.outputTokens += asNumber(last.outputTokens);
    this.#usage.cachedTokens += asNumber(last.cachedInputTokens);
    this.#channel.report({type: 'usage', usage: {...this.#usage}});
  }

  #end(turn: Frame): void {
    const status = asString(turn.status);
    if (status === 'completed') {
      this.#items.conclude(asObjects(turn.items));
      this.#channel.report({type: 'completed'});
    } else if (status === 'failed') {
      this.#channel.report(failureOf(asObject(turn.error)));
    } else {
      const message = `Codex ended the turn with the status "${status}".`;
      this.#channel.report({type: 'failed', code: 'TURN_FAILED', reason: status, message});
    }
  }
}

function inputOf(text: string): Frame[] {
  return [{type: 'text', text}];
}
