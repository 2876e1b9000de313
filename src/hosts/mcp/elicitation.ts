import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type {Bridge} from '../../bridge/api.js';
import type {Entry} from '../../journal/entry.js';
import {RemoteCall} from '../../remote/remote-call.js';
import {invalid} from '../../settlement/errors.js';
import type {Question} from '../../settlement/facts.js';
import {spelledOut} from '../../settlement/text.js';
import type {Latch} from '../../time/clock.js';
import {asObject} from '../../wire/shape.js';

/** Clients give up on a tool call that asks again and again. A new wait starts a new count. */
const MOST_ROUNDS = 5;
/** The question's own time limit closes the form. */
const FORM_MS = 2 ** 31 - 1;

/** `round` counts the questions that this tool call has already put. */
export type Reentry = {id: string; round: number};

/**
 * Puts calls' questions to the person at the client, each once. Before the protocol of 2026 a server sends a form when it
 * likes. Since then it returns one from a tool call, which the client repeats with the answer.
 */
export class Elicitation {
  readonly #server: McpServer;
  readonly #bridge: Bridge;
  readonly #leaving: Latch;
  readonly #watched = new Set<string>();
  readonly #returned = new Set<string>();
  /** By the state that the client sends back, which it cannot guess. */
  readonly #awaited = new Map<string, Reentry & {requestId: string}>();

  constructor(server: McpServer, bridge: Bridge, leaving: Latch) {
    this.#server = server;
    this.#bridge = bridge;
    this.#leaving = leaving;
  }

  /** If this tool call brings an answer, it is passed on, and the call is to be waited for again. */
  async reentry({mcpReq}: ServerContext): Promise<Reentry | undefined> {
    const state = mcpReq.requestState<string>();
    if (state === undefined) return undefined;
    const awaited = this.#awaited.get(state);
    if (!awaited) throw invalid("That form is not this server's, or was answered before. Call subagent_wait.");
    this.#awaited.delete(state);
    await this.#pass(awaited.id, awaited.requestId, mcpReq.inputResponses?.approval);
    return awaited;
  }

  /** Gives a form for the tool call to return, or nothing by the time that `stop` opens. */
  async formFor(
    {id, round}: Reentry,
    {mcpReq}: ServerContext,
    stop: Latch<unknown>,
  ): Promise<InputRequiredResult | 'enough' | undefined> {
    const declared = asObject(mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY];
    const {elicitation} = asObject(declared ?? this.#server.server.getClientCapabilities());
    if (!elicitation || (asObject(elicitation).url && !asObject(elicitation).form)) return undefined;
    if (!declared) return void this.#sendForms(id).catch(() => this.#watched.delete(id));
    let form: InputRequiredResult | 'enough' | undefined;
    await this.#watch(id, stop, entry => {
      const question = entry.activity?.pending?.find(({requestId}) => !this.#returned.has(id + requestId));
      if (question && !stop.isOpen) form = round < MOST_ROUNDS ? this.#formToReturn(entry, question, round) : 'enough';
      return form !== undefined;
    });
    return form;
  }

  #formToReturn(entry: Entry, question: Question, round: number): InputRequiredResult {
    const {requestId} = question;
    const requestState = this.#bridge.internal.system.random.uuid();
    this.#returned.add(entry.id + requestId);
    this.#awaited.set(requestState, {id: entry.id, requestId, round: round + 1});
    return inputRequired({inputRequests: {approval: inputRequired.elicit(formOf(entry, question))}, requestState});
  }

  async #sendForms(id: string): Promise<void> {
    if (this.#watched.has(id)) return;
    this.#watched.add(id);
    const sent = new Map<string, AbortController>();
    const update = (entry?: Entry): boolean => {
      const pending = entry?.activity?.pending ?? [];
      for (const [requestId, form] of sent) if (!pending.some(each => each.requestId === requestId)) form.abort();
      for (const question of pending.filter(({requestId}) => !sent.has(requestId))) {
        const form = new AbortController();
        sent.set(question.requestId, form);
        this.#server.server
          .elicitInput(formOf(entry as Entry, question), {signal: form.signal, timeout: FORM_MS})
          .then(result => this.#pass(id, question.requestId, result))
          // It can still be answered from a terminal.
          .catch(() => {});
      }
      return false;
    };
    await this.#watch(id, this.#leaving, update).finally(() => update());
  }

  async #watch(id: string, stop: Latch<unknown>, isEnough: (entry: Entry) => boolean): Promise<void> {
    const calls = this.#bridge.internal.stored();
    await this.#bridge.get(id);
    await new RemoteCall(await calls.entry(id), calls).followFacts(stop, {isEnough});
  }

  /** A form that was only dismissed is no answer. */
  async #pass(id: string, requestId: string, result: unknown): Promise<void> {
    const {action, content} = asObject(result);
    if (action === 'accept' || action === 'decline')
      await this.#bridge.answer(id, requestId, action === 'accept' && asObject(content).allow === true);
  }
}

/** It has a field to set, since some clients accept an empty form by themselves. */
function formOf({heading}: Entry, {tool, detail, particulars}: Question): ElicitRequestFormParams {
  const parts = [`${heading.provider}, at work in ${heading.cwd}, asks to use ${tool}:`, detail, particulars];
  return {
    message: spelledOut(parts.filter(Boolean).join('\n\n')),
    requestedSchema: {
      type: 'object',
      properties: {allow: {type: 'boolean', title: 'Allow it', default: false}},
      required: ['allow'],
    },
  };
}
