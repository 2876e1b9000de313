// Requests between two of our own processes. They are not JSON: an answer of many MiB is then copied, and never escaped.
import type {Readable, Writable} from 'node:stream';
import {deserialize, serialize} from 'node:v8';
import {BridgeError, messageOf, PassingFailure, type RefusalCode} from '../settlement/errors.js';

const LENGTH_BYTES = 4;

type Failure = {message: string; code?: RefusalCode; isPassing: boolean};
type Reply = {id: number; value?: unknown; failure?: Failure};
type Message = Reply | {id: number; method: string; args: unknown[]};

/** Asks the other process, and answers it with `methods`. Requests are begun in the order in which they were sent. */
export class Peer {
  /** Resolves when the other process has gone, or has said all. */
  readonly ended: Promise<void>;
  readonly #output: Writable;
  readonly #methods: object;
  readonly #awaited = new Map<number, (reply: Omit<Reply, 'id'>) => void>();
  #lastId = 0;
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  #neededBytes = LENGTH_BYTES;

  constructor(input: Readable, output: Writable, methods: object = {}) {
    this.#output = output.on('error', () => {});
    this.#methods = methods;
    input.on('data', (chunk: Buffer) => this.#read(chunk));
    this.ended = new Promise<void>(resolve => {
      for (const event of ['end', 'error', 'close']) input.on(event, () => resolve());
    }).then(() => {
      for (const settle of this.#awaited.values()) settle({failure: {message: 'its process ended', isPassing: true}});
    });
  }

  get isBusy(): boolean {
    return this.#awaited.size > 0;
  }

  /** It has no time limit. It rejects with a `PassingFailure` if the other process goes first. */
  ask(method: string, ...args: unknown[]): Promise<unknown> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#send({id, method, args});
      this.#awaited.set(id, ({value, failure}) => {
        this.#awaited.delete(id);
        if (failure) reject(errorOf(failure));
        else resolve(value);
      });
    });
  }

  #send(message: Message): void {
    const body = serialize(message);
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUInt32BE(body.length);
    this.#output.cork();
    this.#output.write(length);
    this.#output.write(body);
    this.#output.uncork();
  }

  #read(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#neededBytes) return;
    let bytes = Buffer.concat(this.#chunks);
    for (;;) {
      this.#neededBytes = LENGTH_BYTES + (bytes.length < LENGTH_BYTES ? 0 : bytes.readUInt32BE());
      if (bytes.length < this.#neededBytes) break;
      void this.#handle(deserialize(bytes.subarray(LENGTH_BYTES, this.#neededBytes)));
      bytes = bytes.subarray(this.#neededBytes);
    }
    this.#chunks = bytes.length > 0 ? [bytes] : [];
    this.#heldBytes = bytes.length;
  }

  async #handle(message: Message): Promise<void> {
    const {id} = message;
    if (!('method' in message)) return this.#awaited.get(id)?.(message);
    try {
      const result = Reflect.get(this.#methods, message.method).apply(this.#methods, message.args);
      // A reply that is ready must not wait for the requests that came with its own.
      this.#send({id, value: result instanceof Promise ? await result : result});
    } catch (error) {
      const code = error instanceof BridgeError ? error.code : undefined;
      this.#send({id, failure: {message: messageOf(error), code, isPassing: error instanceof PassingFailure}});
    }
  }
}

function errorOf({message, code, isPassing}: Failure): Error {
  if (isPassing) return new PassingFailure(message);
  return code ? new BridgeError(code, message) : new Error(message);
}
