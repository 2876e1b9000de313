import {AgentRefusal, asObject, asString, type Channel, type Frame} from '../../src/provider.js';

/** The answer to a request of Claude Code, or `undefined` for one that we do not know. */
type Answerer = (request: Frame, withdrawn: AbortSignal) => Frame | Promise<Frame> | undefined;

/** Control requests, in both directions. They share the pipe with the conversation and are not JSON-RPC. */
export class Control {
  readonly #channel: Channel;
  readonly #answer: Answerer;
  readonly #waiting = new Map<string, (reply: Frame) => void>();
  /** Claude Code's requests that have no answer yet. */
  readonly #open = new Map<unknown, AbortController>();

  constructor(channel: Channel, answer: Answerer) {
    this.#channel = channel;
    this.#answer = answer;
  }

  async request(subtype: string, fields: Frame = {}): Promise<Frame> {
    const id = this.#channel.nextId();
    const reply = await new Promise<Frame>(resolve => {
      this.#waiting.set(id, resolve);
      this.#channel.send({type: 'control_request', request_id: id, request: {subtype, ...fields}});
    });
    if (reply.subtype === 'error') throw new AgentRefusal(subtype, {message: reply.error});
    return asObject(reply.response);
  }

  /** For a request that some versions do not know. A refusal gives `undefined`. */
  attempt(subtype: string, fields: Frame = {}): Promise<Frame | undefined> {
    return this.request(subtype, fields).catch(() => undefined);
  }

  replied(frame: Frame): void {
    const reply = asObject(frame.response);
    const id = asString(reply.request_id);
    this.#waiting.get(id)?.(reply);
    this.#waiting.delete(id);
  }

  /** Claude Code no longer needs the answer, and ignores it. */
  withdrawn({request_id}: Frame): void {
    this.#open.get(request_id)?.abort();
  }

  asked({request_id, request}: Frame): void {
    const reply = (fields: Frame): void => {
      this.#open.delete(request_id);
      this.#channel.send({type: 'control_response', response: {request_id, ...fields}});
    };
    const succeed = (response: Frame): void => reply({subtype: 'success', response});
    const refuse = (error: unknown): void => reply({subtype: 'error', error: String(error)});
    // Without an id there is nobody to answer.
    if (typeof request_id !== 'string' && typeof request_id !== 'number') return;
    const withdrawal = new AbortController();
    this.#open.set(request_id, withdrawal);
    // An input can be nested too deeply to be quoted or sent back, and Claude Code waits for its answer all the same.
    try {
      const answer = this.#answer(asObject(request), withdrawal.signal);
      if (answer === undefined) refuse('This client does not support that request.');
      else if (answer instanceof Promise) void answer.then(succeed).catch(refuse);
      else succeed(answer);
    } catch (error) {
      refuse(error);
    }
  }
}
