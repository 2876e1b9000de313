import type {Readable} from 'node:stream';
import {setImmediate as nextTurn} from 'node:timers/promises';
import type {Frame} from '../outcome/facts.js';
import {LineSplitter, parseFrame} from './lines.js';

/** More than a pipe holds: whatever comes after this much was not yet written when we began to catch up. */
const PIPE_BYTES = 4 * 1024 * 1024;
const LONG_LINE = 4 * 1024 * 1024;

export type FrameSink = {
  /** A returned promise holds back the next frame. It must not reject. */
  frame(frame: Frame): Promise<void> | undefined;
  noise(line: string): void;
  overflow(): void;
  /** The stream closed, and every frame before that has been delivered. */
  end(): void;
};

/** Delivers a stream's frames in order. While one is being handled the stream is paused, which bounds the queue. */
export class FrameReader {
  readonly #input: Readable;
  readonly #sink: FrameSink;
  readonly #splitter = new LineSplitter();
  #lines: string[] = [];
  #next = 0;
  #bytesRead = 0;
  #handling: Promise<void> | undefined;
  #state: 'open' | 'closing' | 'closed' = 'open';

  constructor(input: Readable, sink: FrameSink) {
    this.#input = input;
    this.#sink = sink;
    input.on('data', (chunk: Buffer) => this.#read(chunk));
    input.on('end', () => this.finish());
    input.on('error', () => this.finish());
  }

  /** Resolves when all that was written before now has been delivered. It needs no end of stream. */
  async catchUp(): Promise<void> {
    const enough = this.#bytesRead + PIPE_BYTES;
    let seen: number;
    do {
      while (this.#handling) await this.#handling;
      seen = this.#bytesRead;
      // The event loop polls the pipe between two turns.
      await nextTurn();
      await nextTurn();
    } while (this.#bytesRead !== seen && seen < enough);
  }

  /** Takes the stream as ended: a last line without a newline is delivered, then the end. */
  finish(): void {
    if (this.#state !== 'open') return;
    this.#state = 'closing';
    this.#enqueue([this.#splitter.takeRest()]);
  }

  /** Delivers nothing more. */
  stop(): void {
    this.#state = 'closed';
    this.#lines = [];
    this.#input.resume();
  }

  #read(chunk: Buffer): void {
    if (this.#state !== 'open') return;
    this.#bytesRead += chunk.length;
    const lines = this.#splitter.push(chunk);
    if (lines) {
      this.#enqueue(lines);
    } else {
      this.stop();
      this.#sink.overflow();
    }
  }

  #enqueue(lines: string[]): void {
    this.#lines = this.#lines.slice(this.#next).concat(lines);
    this.#next = 0;
    // Decoding a long line takes as long as parsing it does, so timers get their turn between the two.
    if (lines.some(line => line.length > LONG_LINE))
      this.#handling ??= nextTurn()
        .then(nextTurn)
        .then(() => this.#deliver());
    if (this.#handling) this.#input.pause();
    else this.#deliver();
  }

  #deliver(): void {
    this.#handling = undefined;
    while (this.#next < this.#lines.length) {
      const line = this.#lines[this.#next++] as string;
      const frame = parseFrame(line);
      if (frame) this.#handling = this.#sink.frame(frame)?.then(() => this.#deliver());
      else if (line.trim() !== '') this.#sink.noise(line);
      if (this.#handling) return;
    }
    this.#lines = [];
    this.#input.resume();
    if (this.#state === 'closing') {
      this.#state = 'closed';
      this.#sink.end();
    }
  }
}
