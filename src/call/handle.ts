import {EventEmitter} from 'eventemitter3';
import {Latch} from '../process/clock.js';
import {messageOf} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import {TextBuffer} from '../settlement/text.js';
import type {CallEvent} from './events.js';

type Listener<Structured> = (event: CallEvent<Structured>) => unknown;

/** A running call. Listeners and iterators get the events from the moment they begin. */
export type Call<Structured = unknown> = AsyncIterable<CallEvent<Structured>> & {
  readonly id: string;
  /** Resolves exactly once, and never rejects. */
  readonly outcome: Promise<Outcome<Structured>>;
  on(name: 'event', listener: Listener<Structured>): Call<Structured>;
  off(name: 'event', listener: Listener<Structured>): Call<Structured>;
  /** Sends text into the turn, as soon as the agent has accepted it. False if the turn is over. */
  steer(text: string): boolean;
  cancel(): void;
};

export type Controls = Pick<Call, 'steer' | 'cancel'> & {warn(message: string): void};

/** The caller's side of a call. Nothing that a listener does, or fails to do, reaches the call. */
export class Handle implements Call {
  readonly id: string;
  readonly steer: Call['steer'];
  readonly cancel: Call['cancel'];
  readonly #warn: Controls['warn'];
  readonly #emitter = new EventEmitter<{event: [CallEvent]}>();
  readonly #settled = new Latch<Outcome>();
  readonly outcome = this.#settled.opened;

  constructor(id: string, controls: Controls) {
    this.id = id;
    this.steer = controls.steer;
    this.cancel = controls.cancel;
    this.#warn = controls.warn;
  }

  on(name: 'event', listener: Listener<unknown>): this {
    this.#emitter.on(name, listener);
    return this;
  }

  off(name: 'event', listener: Listener<unknown>): this {
    this.#emitter.off(name, listener);
    return this;
  }

  emit(event: CallEvent): void {
    for (const listener of this.#emitter.listeners('event') as Listener<unknown>[]) {
      try {
        const result = listener(event);
        if (result instanceof Promise) result.catch(error => this.#blame(error));
      } catch (error) {
        this.#blame(error);
      }
    }
  }

  settle(outcome: Outcome): void {
    this.#settled.open(outcome);
    this.emit({type: 'outcome', outcome});
    this.#emitter.removeAllListeners();
  }

  [Symbol.asyncIterator](): AsyncIterator<CallEvent> {
    const backlog: (CallEvent | TextBuffer)[] = [];
    let arrival = new Latch();
    const listener = (event: CallEvent): void => {
      const last = backlog.at(-1);
      if (event.type === 'text' && last instanceof TextBuffer) last.append(event.text);
      else if (event.type === 'text') backlog.push(new TextBuffer(event.text));
      else if (event.type !== 'outcome') backlog.push(event);
      if (!arrival.isOpen) arrival.open();
    };
    // Here and not in the generator, whose body waits for the first `next()`.
    this.on('event', listener);

    async function* drain(handle: Handle): AsyncGenerator<CallEvent> {
      try {
        while (backlog.length > 0 || !handle.#settled.isOpen) {
          const next = backlog.shift();
          if (next) {
            yield next instanceof TextBuffer ? {type: 'text', text: next.toString()} : next;
          } else {
            arrival = new Latch();
            await arrival.opened;
          }
        }
        yield {type: 'outcome', outcome: await handle.outcome};
      } finally {
        handle.off('event', listener);
      }
    }
    return drain(this);
  }

  #blame(error: unknown): void {
    this.#warn(`An event listener failed: ${messageOf(error)}`);
  }
}
