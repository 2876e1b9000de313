import {setImmediate as nextTurn} from 'node:timers/promises';
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  Disposable,
  ErrorCodes,
  type Message,
  ResponseError,
} from 'vscode-jsonrpc/node';
import type {Frame} from '../outcome/facts.js';
import {asNumber, asObject, asString} from './shape.js';

export type JsonRpcHandlers = {
  notification(method: string, params: Frame): void;
  /** The result for a request of the agent, or `undefined` for "method not found". */
  request(method: string, params: Frame): Frame | Promise<Frame> | undefined;
};

export type JsonRpc = {
  /** Give it every frame of the agent. */
  receive(frame: Frame): Promise<void> | undefined;
  /** Rejects with an `AgentRefusal`. It stays pending if the agent never answers: the call's timers see to that. */
  request(method: string, params: Frame): Promise<Frame>;
  notify(method: string, params?: Frame): void;
};

/** The agent answered a request with an error. Left uncaught, it fails the turn in the agent's words. */
export class AgentRefusal extends Error {
  override readonly name = 'AgentRefusal';
  readonly code: number;
  readonly data: unknown;

  constructor(method: string, error: {code?: unknown; message?: unknown; data?: unknown}) {
    super(asString(error.message) || `The agent refused ${method}.`);
    this.code = asNumber(error.code);
    this.data = error.data;
  }
}

class Inbox extends AbstractMessageReader {
  deliver: DataCallback = () => {};

  listen(callback: DataCallback): Disposable {
    this.deliver = callback;
    return Disposable.create(() => {});
  }
}

class Outbox extends AbstractMessageWriter {
  readonly #send: (frame: Frame) => void;

  constructor(send: (frame: Frame) => void) {
    super();
    this.#send = send;
  }

  async write(message: Message): Promise<void> {
    this.#send({...message});
  }

  end(): void {}
}

/** JSON-RPC over a frame channel. */
export function jsonRpc(send: (frame: Frame) => void, handlers: JsonRpcHandlers): JsonRpc {
  const inbox = new Inbox();
  const connection = createMessageConnection(inbox, new Outbox(send));
  connection.onRequest(
    (method, params) =>
      handlers.request(method, asObject(params)) ??
      new ResponseError(ErrorCodes.MethodNotFound, `This client does not offer ${method}.`),
  );
  connection.listen();

  return {
    receive(frame) {
      const {id, method} = frame;
      if (typeof id !== 'string' && typeof id !== 'number') {
        // The connection takes one event-loop turn for each message, too slow for a stream of deltas.
        if (typeof method === 'string') handlers.notification(method, asObject(frame.params));
        return undefined;
      }
      const reply = typeof method !== 'string' && {result: frame.result ?? null};
      inbox.deliver({jsonrpc: '2.0', ...frame, ...reply});
      // Its turn comes before this one. Holding the next frame until then keeps the order, and its queue at one.
      return nextTurn();
    },
    request: (method, params) =>
      connection.sendRequest(method, params).then(asObject, (error: Error) => {
        throw new AgentRefusal(method, error);
      }),
    notify: (method, params) => send({jsonrpc: '2.0', method, params}),
  };
}
