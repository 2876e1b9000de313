import {asObject, asObjects, asString, type Channel, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';
import {quoted} from '../sandbox.js';
import type {AdaptedSchema} from '../schema/index.js';
import {Answer} from './answer.js';
import {Hooks} from './hooks.js';
import {Messages} from './messages.js';
import {cutOff, droppedPictures} from './notices.js';
import {isProgress} from './progress.js';
import {ITEMS, SUB_AGENT_TOOLS} from './protocol.js';
import {countPictures, readUnreported} from './session-file.js';
import {SubAgents} from './sub-agents.js';
import type {Thread} from './thread.js';
import {Tools} from './tools.js';
import {Tokens} from './usage.js';

/** One thread's share of the call. */
type Share = {path: string; firstTurnId: string; responses: number};

/** Reports what happens inside the call's turns, and inside its sub-agents'. It does not decide when the call is over. */
export class Work {
  readonly answer: Answer;
  readonly messages: Messages;
  readonly tools: Tools;
  readonly hooks: Hooks;
  readonly tokens: Tokens;
  readonly subAgents: SubAgents;
  /** The watchdog's texts, which come back as items like any steer. */
  readonly challenges = new Set<string>();
  wasModelHeard = false;
  readonly #channel: Channel;
  readonly #rpc: JsonRpc;
  readonly #root: Thread;
  readonly #pictures: string[];
  readonly #shares = new Map<string, Share>();
  /** Codex's settings can force goals on. */
  #activeGoal: string | undefined;
  readonly #runningScripts: string[] = [];
  readonly #named = new Set<string>();

  constructor(channel: Channel, rpc: JsonRpc, setup: Setup, root: Thread, schema: AdaptedSchema | undefined) {
    this.#channel = channel;
    this.#rpc = rpc;
    this.#root = root;
    this.#pictures = setup.images?.map(({path}) => path) ?? [];
    this.answer = new Answer(channel, schema);
    this.messages = new Messages(channel, this.answer);
    this.tools = new Tools(channel, setup, threadId => threadId === root.id);
    this.hooks = new Hooks(channel);
    this.tokens = new Tokens(channel, root);
    this.subAgents = new SubAgents(channel);
  }

  /** The files of the thread and its sub-agents, unless the thread is the user's. */
  get filesToArchive(): string[] {
    const ofSubAgents = [...this.#shares].flatMap(([threadId, {path}]) => (threadId === this.#root.id ? [] : path));
    const {belongsInArchive, path, originPath = ''} = this.#root;
    return belongsInArchive ? [path, originPath, ...ofSubAgents].filter(Boolean) : [];
  }

  take(threadId: string, turnId: string, method: string, params: Frame): void {
    const isOurs = threadId === this.#root.id;
    if (isProgress(method, params, isOurs)) this.#channel.report({type: 'progress'});
    if (!isOurs) this.subAgents.take(threadId, method, params);
    switch (method) {
      case 'item/agentMessage/delta':
        if (!isOurs) break;
        this.#heardModel();
        this.messages.delta(asString(params.itemId), asString(params.delta));
        break;
      case 'item/started':
      case 'item/completed':
        this.#item(threadId, asObject(params.item), method === 'item/completed');
        break;
      case 'thread/tokenUsage/updated':
        this.#responded(threadId, turnId, asObject(params.tokenUsage));
        break;
      case 'turn/plan/updated':
        if (isOurs) this.answer.housekeepingDone();
        break;
      case 'hook/started':
        this.hooks.started(asObject(params.run));
        break;
      case 'hook/completed':
        this.#hookCompleted(asObject(params.run), isOurs);
        break;
      case 'thread/goal/updated':
      case 'thread/goal/cleared': {
        const {status, objective} = asObject(params.goal);
        this.#activeGoal = status === 'active' ? asString(objective) : undefined;
        break;
      }
      case 'turn/completed':
        if (asObject(params.turn).status !== 'completed') break;
        this.tools.modelWentOn(threadId);
        this.tokens.report();
        break;
    }
  }

  /** Reports what only the session files show. There is nothing to wait for if no model can have called a tool. */
  readSessionFiles(isCompleted: boolean): Promise<unknown> | undefined {
    const shares = [...this.#shares].filter(([, {path, responses}]) => path && responses > (isCompleted ? 1 : 0));
    const withPictures = this.#pictures.length > 0 ? this.#shares.get(this.#root.id) : undefined;
    if (shares.length === 0 && !withPictures?.path) return undefined;
    const read = async (): Promise<void> => {
      for (const [threadId, {path, firstTurnId}] of shares) {
        const shown = this.tools.shownIn(threadId);
        const found = await this.#channel.lookUp?.(() => readUnreported(path, firstTurnId, shown));
        for (const {id, ...run} of found?.commands ?? []) this.tools.foundLate(threadId, id, run);
        this.#runningScripts.push(...(found?.scripts ?? []));
      }
      if (withPictures) await this.#checkPictures(withPictures);
    };
    return read();
  }

  /** The call is ending. Names, once each, what is still running. */
  nameCutOff(): void {
    const work = [
      ...this.subAgents.namesAtWork.map(name => `the sub-agent ${name}`),
      ...this.tools.leftRunning.map(command => `the command "${quoted(command)}"`),
      ...this.#runningScripts.map(script => `the script "${quoted(script)}"`),
      ...(this.#activeGoal === undefined ? [] : [`the goal "${quoted(this.#activeGoal)}"`]),
    ].filter(name => !this.#named.has(name));
    for (const name of work) this.#named.add(name);
    if (work.length > 0) this.#channel.report(cutOff(work));
  }

  async #checkPictures({path, firstTurnId}: Share): Promise<void> {
    const {count = this.#pictures.length} =
      (await this.#channel.lookUp?.(() => countPictures(path, firstTurnId))) ?? {};
    if (count < this.#pictures.length)
      this.#channel.report(droppedPictures(this.#pictures.length - count, this.#pictures));
  }

  #item(threadId: string, item: Frame, isCompleted: boolean): void {
    const isOurs = threadId === this.#root.id;
    const meaning = ITEMS.get(asString(item.type));
    if (meaning === 'input' && isOurs && !isCompleted) this.#told(item);
    if (meaning === 'message') {
      if (!isCompleted) this.tools.modelWentOn(threadId);
      if (isOurs) this.#heardModel();
      if (isOurs && isCompleted) this.messages.completed(item);
      else if (isOurs) this.messages.started(item);
    }
    if (meaning === 'tool') {
      if (this.tools.started(threadId, item) && isOurs) {
        this.#heardModel();
        if (isHousekeeping(item)) this.answer.housekeepingDone();
        else this.answer.toolStarted();
      }
      if (isCompleted) this.tools.completed(threadId, item);
    }
    if (isCompleted) this.subAgents.addressed(item, this.#root.id);
  }

  #hookCompleted(run: Frame, isOurs: boolean): void {
    this.hooks.completed(run, isOurs);
    // Codex 0.136.0 sends no `hookPrompt` item.
    if (isOurs && run.eventName === 'stop' && run.status === 'blocked') this.answer.continued();
  }

  /** A steer comes back as an item at the moment when the model is given it. */
  #told(item: Frame): void {
    if (item.type === 'hookPrompt') this.answer.continued();
    else if (asObjects(item.content).some(({text}) => this.challenges.has(asString(text)))) this.answer.challenged();
    else this.answer.reopen();
  }

  #heardModel(): void {
    this.wasModelHeard = true;
    this.hooks.modelWasHeard();
  }

  #responded(threadId: string, turnId: string, tokenUsage: Frame): void {
    if (!this.tokens.isNew(threadId, tokenUsage)) return;
    this.tokens.add(tokenUsage);
    // When a resumed thread's first request fails, Codex repeats the turn before. What follows tells.
    if (this.wasModelHeard || !this.#root.isResumed) this.tokens.report();
    if (threadId === this.#root.id) {
      this.wasModelHeard = true;
      this.answer.responseEnded();
    }
    const share = this.#shares.get(threadId) ?? this.#newShare(threadId, turnId);
    share.responses++;
  }

  #newShare(threadId: string, firstTurnId: string): Share {
    const isOurs = threadId === this.#root.id;
    const share = {path: isOurs ? this.#root.path : '', firstTurnId, responses: 0};
    this.#shares.set(threadId, share);
    const keepPath = ({thread}: Frame): void => {
      share.path = asString(asObject(thread).path);
    };
    if (!isOurs) this.#rpc.request('thread/read', {threadId}).then(keepPath, () => undefined);
    return share;
  }
}

function isHousekeeping({type, tool}: Frame): boolean {
  return type === 'collabAgentToolCall' && SUB_AGENT_TOOLS.get(asString(tool)) === 'closes';
}
