import type {AgentContext, ContentBlock, PromptResponse} from '@agentclientprotocol/sdk';
import type {AgentSession, Call, SessionReport, TurnRequest} from '../../index.js';
import {CLIENT_INFO} from '../../version.js';
import {failureOf} from './errors.js';
import {promptOf} from './prompt.js';
import {ALLOW, Narration, questionOf} from './updates.js';

/** One session of the client. Each of its prompts is a call. */
export class ClientSession {
  readonly #id: string;
  readonly #session: AgentSession;
  readonly #asksClient: boolean;
  /** Aborts when the client cancels the prompts that it has sent so far. */
  #wanted = new AbortController();

  constructor(id: string, session: AgentSession, asksClient: boolean) {
    this.#id = id;
    this.#session = session;
    this.#asksClient = asksClient;
  }

  /** Only a call that is `ok` ends its turn. Any other is an error, unless the client has cancelled it and nothing of it is left. */
  async prompt(blocks: ContentBlock[], client: AgentContext, withdrawn: AbortSignal): Promise<PromptResponse> {
    const {remove, ...turn} = promptOf(blocks);
    const signal = AbortSignal.any([withdrawn, this.#wanted.signal]);
    try {
      const onApproval = this.#asksClient ? this.#approver(client, () => call.id) : undefined;
      const call: Call = this.#session.start({...turn, signal, onApproval});
      // A client that has gone cannot be told more, and its call is cancelled by the signal.
      await this.#narrate(call, client).catch(() => {});
      const outcome = await call.outcome;
      const _meta = {[CLIENT_INFO.name]: outcome};
      if (signal.aborted && (outcome.ok || outcome.error.code === 'CANCELLED')) return {stopReason: 'cancelled', _meta};
      if (outcome.ok) return {stopReason: 'end_turn', _meta};
      throw failureOf(outcome.error, outcome);
    } finally {
      remove();
    }
  }

  cancel(): void {
    this.#wanted.abort();
    this.#wanted = new AbortController();
  }

  close(): Promise<SessionReport> {
    this.cancel();
    return this.#session.close();
  }

  async #narrate(call: Call, client: AgentContext): Promise<void> {
    const narration = new Narration(call.id);
    for await (const event of call)
      for (const update of narration.updatesOf(event))
        await client.notify('session/update', {sessionId: this.#id, update});
  }

  #approver(client: AgentContext, callId: () => string): TurnRequest['onApproval'] {
    const sessionId = this.#id;
    let questions = 0;
    return async request => {
      const toolCallId = `${callId()}-question-${++questions}`;
      const question = {sessionId, ...questionOf(request, toolCallId)};
      const {outcome} = await client.request('session/request_permission', question, {
        cancellationSignal: request.signal,
      });
      const isAllowed = outcome.outcome === 'selected' && outcome.optionId === ALLOW;
      // The client shows the question as a tool of its own, which would stay pending.
      const status = isAllowed ? 'completed' : 'failed';
      await client.notify('session/update', {
        sessionId,
        update: {sessionUpdate: 'tool_call_update', toolCallId, status},
      });
      return isAllowed;
    };
  }
}
