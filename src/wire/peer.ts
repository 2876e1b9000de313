// Requests between two of our own processes. They are not JSON: an answer of many MiB is then copied, and never escaped.
import type {Readable, Writable} from 'node:stream';
import {BridgeError, messageOf, PassingFailure, type RefusalCode} from '../base/errors.js';

/** Not imported, since it takes 3 ms to load. */
const v8 = (): typeof import('node:v8') => process.getBuiltinModule('node:v8');

/** The length of the body, and the request's id: positive in the request, and negative in its reply. */
const HEAD_BYTES = 8;

type Failure = {message: string; code?: RefusalCode; isPassing: boolean};
type Reply = {value?: unknown; failure?: Failure};
type Request = {method: string; args: unknown[]};

/** Asks the other process, and answers it with `methods`. Requests are begun in the order in which they were sent. */
export class Peer {
  /** Resolves when the other process has gone, or has said all. */
  readonly ended: Promise<void>;
  readonly #output: Writable;
  readonly #methods: object;
  readonly #awaited = new Map<number, (reply: Reply) => void>();
  #lastId = 0;
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  #neededBytes = HEAD_BYTES;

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
      this.#send(id, {method, args});
      this.#awaited.set(id, ({value, failure}) => {
        this.#awaited.delete(id);
        if (failure) reject(errorOf(failure));
        else resolve(value);
      });
    });
  }

  #send(id: number, message: Request | Reply): void {
    const body = v8().serialize(message);
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    head.writeInt32BE(id, head.writeUInt32BE(body.length));
    this.#output.cork();
    this.#output.write(head);
    this.#output.write(body);
    this.#output.uncork();
  }

  #read(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#neededBytes) return;
    let bytes = Buffer.concat(this.#chunks);
    for (;;) {
      this.#neededBytes = HEAD_BYTES + (bytes.length < HEAD_BYTES ? 0 : bytes.readUInt32BE());
      if (bytes.length < this.#neededBytes) break;
      const [id, body] = [bytes.readInt32BE(4), bytes.subarray(HEAD_BYTES, this.#neededBytes)];
      if (id < 0) this.#hear(-id, body);
      else void this.#answer(id, body);
      bytes = bytes.subarray(this.#neededBytes);
    }
    this.#chunks = bytes.length > 0 ? [bytes] : [];
    this.#heldBytes = bytes.length;
  }

  /** A value can be nested too deeply to be read. That fails its request alone. */
  #hear(id: number, body: Buffer): void {
    try {
      this.#awaited.get(id)?.(v8().deserialize(body));
    } catch (error) {
      this.#awaited.get(id)?.({failure: failureOf(error)});
    }
  }

  async #answer(id: number, body: Buffer): Promise<void> {
    try {
      const {method, args}: Request = v8().deserialize(body);
      const result = Reflect.get(this.#methods, method).apply(this.#methods, args);
      // A reply that is ready must not wait for the requests that came with its own.
      this.#send(-id, {value: result instanceof Promise ? await result : result});
    } catch (error) {
      this.#send(-id, {failure: failureOf(error)});
    }
  }
}

function failureOf(error: unknown): Failure {
  const code = error instanceof BridgeError ? error.code : undefined;
  return {message: messageOf(error), code, isPassing: error instanceof PassingFailure};
}

function errorOf({message, code, isPassing}: Failure): Error {
  if (isPassing) return new PassingFailure(message);
  return code ? new BridgeError(code, message) : new Error(message);
}
