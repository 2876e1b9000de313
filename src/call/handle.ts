import {Latch} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import {TextBuffer} from '../base/text.js';
import {type Progress, progressOf} from '../outcome/activity.js';
import type {CallEvent} from '../outcome/events.js';
import type {Outcome} from '../outcome/outcome.js';
import {type Checkpoint, checkpointOf} from './checkpoint.js';
import type {LocalCall} from './local-call.js';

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
  /** Where the call stands now. */
  progress(): Progress;
  /** What `start` needs to go on from here on another machine, as JSON. Rejects if the patch so far cannot be taken. */
  checkpoint(): Promise<Checkpoint>;
};

/** The caller's side of a call. Nothing that a listener does, or fails to do, reaches the call. */
export function handleOn(call: LocalCall): Call {
  const {events, settled} = call;
  const blame = (error: unknown): void => call.warn(`An event listener failed: ${messageOf(error)}`);
  /** The emitter keeps the caller's listener as the context of this one, and finds it again by that. */
  function guarded(this: Listener<unknown>, event: CallEvent): void {
    try {
      const result = this(event);
      if (result instanceof Promise) result.catch(blame);
    } catch (error) {
      blame(error);
    }
  }
  const handle: Call = {
    id: call.task.spec.id,
    outcome: settled.opened,
    on(name, listener) {
      events.on(name, guarded, listener);
      return handle;
    },
    off(name, listener) {
      events.off(name, guarded, listener);
      return handle;
    },
    steer: text => call.steer(text),
    cancel: () => call.cancel(),
    progress: () => progressOf(call.log.history),
    checkpoint: () => checkpointOf(call),
    [Symbol.asyncIterator]: () => eventsOf(call),
  };
  return handle;
}

/** For a call that has its outcome. Listeners hear of that only if it `isNews`. */
export function settledCall(outcome: Outcome, isNews = false): Call {
  const {id, provider, sessionId, usage} = outcome;
  const handle: Call = {
    id,
    outcome: Promise.resolve(outcome),
    on(_name, listener) {
      if (isNews) handle.outcome.then(() => listener({type: 'outcome', outcome})).catch(() => {});
      return handle;
    },
    off: () => handle,
    steer: () => false,
    cancel() {},
    progress: () => ({provider, state: 'stopping', sessionId, usage, openTools: 0}),
    checkpoint: async () => ({provider}),
    async *[Symbol.asyncIterator]() {
      yield {type: 'outcome', outcome};
    },
  };
  return handle;
}

/** A slow reader gets adjacent texts merged. */
function eventsOf({events, settled}: LocalCall): AsyncIterator<CallEvent> {
  const backlog: (CallEvent | TextBuffer)[] = [];
  let arrival = new Latch();
  const listener = (event: CallEvent): void => {
    const last = backlog.at(-1);
    if (event.type === 'text' && last instanceof TextBuffer) last.append(event.text);
    else if (event.type === 'text') backlog.push(new TextBuffer(event.text));
    else if (event.type !== 'outcome') backlog.push(event);
    arrival.open();
  };
  // Here and not in the generator, whose body waits for the first `next()`.
  events.on('event', listener);

  async function* drain(): AsyncGenerator<CallEvent> {
    try {
      while (backlog.length > 0 || !settled.isOpen) {
        const next = backlog.shift();
        if (next) {
          yield next instanceof TextBuffer ? {type: 'text', text: next.toString()} : next;
        } else {
          arrival = new Latch();
          await arrival.opened;
        }
      }
      yield {type: 'outcome', outcome: await settled.opened};
    } finally {
      events.off('event', listener);
    }
  }
  return drain();
}
