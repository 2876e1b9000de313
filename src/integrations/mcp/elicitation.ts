import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import {type Latch, systemClock, withStop} from '../../base/clock.js';
import {invalid} from '../../base/errors.js';
import {spelledOut} from '../../base/text.js';
import type {Bridge, Question} from '../../index.js';
import {systemRandomness} from '../../process/system.js';
import {asObject} from '../../wire/shape.js';

/** Clients give up on a tool call that asks again and again. A new wait starts a new count. */
const MOST_ROUNDS = 5;
/** The question's own time limit closes the form. */
const FORM_MS = 2 ** 31 - 1;
const POLL_MS = 100;

/** A call, and the questions that it has open. */
type Asking = {id: string; provider: string; cwd: string; pending: Question[]};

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
    await this.#watch(id, stop, call => {
      const question = call.pending.find(({requestId}) => !this.#returned.has(id + requestId));
      if (question && !stop.isOpen) form = round < MOST_ROUNDS ? this.#formToReturn(call, question, round) : 'enough';
      return form !== undefined;
    });
    return form;
  }

  #formToReturn(call: Asking, question: Question, round: number): InputRequiredResult {
    const {requestId} = question;
    const requestState = systemRandomness.uuid();
    this.#returned.add(call.id + requestId);
    this.#awaited.set(requestState, {id: call.id, requestId, round: round + 1});
    return inputRequired({inputRequests: {approval: inputRequired.elicit(formOf(call, question))}, requestState});
  }

  async #sendForms(id: string): Promise<void> {
    if (this.#watched.has(id)) return;
    this.#watched.add(id);
    const sent = new Map<string, AbortController>();
    const update = (call?: Asking): boolean => {
      const pending = call?.pending ?? [];
      for (const [requestId, form] of sent) if (!pending.some(each => each.requestId === requestId)) form.abort();
      for (const question of pending.filter(({requestId}) => !sent.has(requestId))) {
        const form = new AbortController();
        sent.set(question.requestId, form);
        this.#server.server
          .elicitInput(formOf(call as Asking, question), {signal: form.signal, timeout: FORM_MS})
          .then(result => this.#pass(id, question.requestId, result))
          // It can still be answered from a terminal.
          .catch(() => {});
      }
      return false;
    };
    await this.#watch(id, this.#leaving, update).finally(() => update());
  }

  async #watch(id: string, stop: Latch<unknown>, isEnough: (call: Asking) => boolean): Promise<void> {
    const request = (await stop.unless(this.#bridge.inspect(id)))?.request;
    while (request && !stop.isOpen) {
      const call = await stop.unless(this.#bridge.get(id));
      if (!call || !('state' in call)) return;
      if (isEnough({id, provider: request.provider, cwd: request.cwd, pending: call.pending ?? []})) return;
      await withStop(systemClock, {forMs: POLL_MS}, over => stop.unless(over.opened));
    }
  }

  /** A form that was only dismissed is no answer. */
  async #pass(id: string, requestId: string, result: unknown): Promise<void> {
    const {action, content} = asObject(result);
    if (action === 'accept' || action === 'decline')
      await this.#bridge.answer(id, requestId, action === 'accept' && asObject(content).allow === true);
  }
}

/** It has a field to set, since some clients accept an empty form by themselves. */
function formOf({provider, cwd}: Asking, {tool, detail, particulars}: Question): ElicitRequestFormParams {
  const parts = [`${provider}, at work in ${cwd}, asks to use ${tool}:`, detail, particulars];
  return {
    message: spelledOut(parts.filter(Boolean).join('\n\n')),
    requestedSchema: {
      type: 'object',
      properties: {allow: {type: 'boolean', title: 'Allow it', default: false}},
      required: ['allow'],
    },
  };
}
