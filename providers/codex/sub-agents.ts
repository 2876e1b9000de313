import {asData, asObject, asString, type Channel, type Frame} from '../../src/provider.js';
import {quoted} from '../sandbox.js';
import {endingOf} from './failures.js';
import {SUB_AGENT_ACTIVITIES, SUB_AGENT_TOOLS, THREAD_STATUSES} from './protocol.js';

/** `doubtful`: it was sent a message, which may or may not start a turn, or it went idle and gave no verdict. */
type Status = {state: 'new' | 'starting' | 'doubtful' | 'done'} | {state: 'working'; turnId: string};

/** Codex also runs threads of its own on the pipe. Only one that a model has addressed has a `name`. */
type OtherThread = {name?: string; status: Status; isShownAsTool: boolean; lastWords?: string};

const MAX_QUOTE_LENGTH = 8000;

/** Knows which sub-agents are at work, at any depth, and shows each as a tool while it is. */
export class SubAgents {
  /** How many turns they have ended. */
  endedTurns = 0;
  readonly #channel: Channel;
  readonly #threads = new Map<string, OtherThread>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  get state(): 'working' | 'doubtful' | 'done' {
    const states = this.#unfinished().map(([, {status}]) => status.state);
    if (states.length === 0) return 'done';
    return states.every(state => state === 'doubtful') ? 'doubtful' : 'working';
  }

  get namesAtWork(): string[] {
    return this.#unfinished().flatMap(([, {name, status}]) => (status.state === 'doubtful' ? [] : `"${name}"`));
  }

  get openTurns(): {threadId: string; turnId: string}[] {
    return this.#unfinished().flatMap(([threadId, {status}]) =>
      status.state === 'working' ? {threadId, turnId: status.turnId} : [],
    );
  }

  /** The last message of each one that has spoken since this was last asked, as a line for the model. */
  takeLastWords(): string[] {
    return [...this.#threads.values()].flatMap(thread => {
      const {name, lastWords} = thread;
      thread.lastWords = undefined;
      return name && lastWords ? `The sub-agent "${name}" said: ${asData(lastWords, 'a sub-agent')}` : [];
    });
  }

  /** Takes any completed item of any thread. */
  addressed(item: Frame, rootId: string): void {
    const {effect, name, receivers = []} = addressOf(item);
    for (const threadId of receivers.filter(id => id !== rootId)) {
      if (effect === 'closes') this.#set(threadId, {state: 'done'});
      if (effect === 'spawns' || effect === 'messages') this.#told(threadId, asString(name), effect === 'spawns');
    }
  }

  /** Takes any notification of a thread that is not the call's own. */
  take(threadId: string, method: string, params: Frame): void {
    const [turn, item] = [asObject(params.turn), asObject(params.item)];
    if (method === 'item/completed' && item.type === 'agentMessage')
      this.#thread(threadId).lastWords = asString(item.text).slice(0, MAX_QUOTE_LENGTH);
    if (method === 'turn/started') this.#set(threadId, {state: 'working', turnId: asString(turn.id)});
    if (method === 'turn/completed') this.#ended(threadId, turn);
    const meaning = method === 'thread/status/changed' && THREAD_STATUSES.get(asString(asObject(params.status).type));
    if (method === 'thread/closed' || meaning === 'gone') this.#set(threadId, {state: 'done'});
    if (meaning === 'idle' && this.#thread(threadId).status.state === 'working')
      this.#set(threadId, {state: 'doubtful'});
  }

  /** They have had time enough to start a turn, or to end it. */
  dropDoubtful(): void {
    for (const [threadId, {status}] of this.#threads)
      if (status.state === 'doubtful') this.#set(threadId, {state: 'done'});
  }

  #told(threadId: string, name: string, isSpawn: boolean): void {
    const thread = this.#thread(threadId);
    thread.name ??= quoted(name, 80) || threadId;
    // Its own frames can overtake the item that names it.
    const {state} = thread.status;
    if (isSpawn && state === 'new') this.#set(threadId, {state: 'starting'});
    else if (!isSpawn && (state === 'new' || state === 'done')) this.#set(threadId, {state: 'doubtful'});
    else this.#set(threadId, thread.status);
  }

  #ended(threadId: string, turn: Frame): void {
    const {name} = this.#thread(threadId);
    this.#set(threadId, {state: 'done'}, turn.status === 'completed');
    if (name === undefined) return;
    this.endedTurns++;
    if (turn.status !== 'failed') return;
    const message = `The sub-agent "${name}" failed: ${quoted(endingOf(turn).message)}. If its work is missing, resume the session and ask for it.`;
    this.#channel.report({type: 'warning', message});
  }

  #set(threadId: string, status: Status, ok = false): void {
    const thread = this.#thread(threadId);
    thread.status = status;
    const id = `sub-agent:${threadId}`;
    const isAtWork = status.state === 'starting' || status.state === 'working';
    if (isAtWork && thread.name !== undefined && !thread.isShownAsTool) {
      thread.isShownAsTool = true;
      this.#channel.report({type: 'tool-start', id, kind: 'other', title: `sub-agent ${thread.name}`});
    } else if (status.state === 'done' && thread.isShownAsTool) {
      thread.isShownAsTool = false;
      this.#channel.report({type: 'tool-end', id, ok});
    }
  }

  #thread(threadId: string): OtherThread {
    const thread = this.#threads.get(threadId) ?? {status: {state: 'new'}, isShownAsTool: false};
    this.#threads.set(threadId, thread);
    return thread;
  }

  #unfinished(): [string, OtherThread][] {
    return [...this.#threads].filter(([, {name, status}]) => name !== undefined && status.state !== 'done');
  }
}

function addressOf(item: Frame): {effect?: string; name?: unknown; receivers?: string[]} {
  if (item.type === 'subAgentActivity') {
    return {
      effect: SUB_AGENT_ACTIVITIES.get(asString(item.kind)),
      name: item.agentPath,
      receivers: [asString(item.agentThreadId)],
    };
  }
  if (item.type !== 'collabAgentToolCall' || item.status !== 'completed' || !Array.isArray(item.receiverThreadIds))
    return {};
  return {
    effect: SUB_AGENT_TOOLS.get(asString(item.tool)),
    name: item.prompt,
    receivers: item.receiverThreadIds.map(asString),
  };
}
