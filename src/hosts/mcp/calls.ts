import type {Bridge} from '../../bridge/api.js';
import type {CallRequest} from '../../bridge/request.js';
import type {CallEvent} from '../../call/events.js';
import type {Call} from '../../call/handle.js';
import type {Latch} from '../../process/clock.js';
import {invalid} from '../../settlement/errors.js';
import type {Outcome} from '../../settlement/outcome.js';

/** So that a failing journal does not cost the answer of a call that settled between two waits. */
const KEPT_OUTCOMES = 16;

/** Finds a call by its id: among this server's own, or else in the journal. */
export class Calls {
  readonly #bridge: Bridge;
  readonly #mayRead: (id: string) => Promise<boolean>;
  readonly #running = new Map<string, Call>();
  readonly #recent = new Map<string, Outcome>();

  constructor(bridge: Bridge, mayRead: (id: string) => Promise<boolean>) {
    this.#bridge = bridge;
    this.#mayRead = mayRead;
  }

  start(request: CallRequest): Call {
    const call = this.#bridge.start(request);
    this.#running.set(call.id, call);
    void call.outcome.then(outcome => {
      this.#running.delete(call.id);
      this.#recent.set(call.id, outcome);
      for (const id of [...this.#recent.keys()].slice(0, -KEPT_OUTCOMES)) this.#recent.delete(id);
    });
    return call;
  }

  /** The call to steer or cancel, or `undefined` if it is over. */
  async control(id: string): Promise<Call | undefined> {
    const call = this.#running.get(id);
    if (call || (await this.#stored(id))) return call;
    throw invalid(
      `The call ${id} is run by another process, whose ceiling may be higher than this server's. Use subagent_wait.`,
    );
  }

  /** The outcome, or `undefined` once `stop` opens. It leaves no listener on the call, however often it is repeated. */
  async wait(id: string, stop: Latch, onEvent: (event: CallEvent) => void): Promise<Outcome | undefined> {
    const call = this.#running.get(id);
    if (!call) return this.#waitElsewhere(id, stop);
    let listener = onEvent;
    const settled = new Promise<Outcome>(resolve => {
      listener = event => (event.type === 'outcome' ? resolve(event.outcome) : onEvent(event));
    });
    call.on('event', listener);
    const outcome = await stop.unless(settled);
    call.off('event', listener);
    return outcome;
  }

  async #waitElsewhere(id: string, stop: Latch): Promise<Outcome | undefined> {
    const stored = await this.#stored(id);
    if (stored) return stored;
    const waiting = new AbortController();
    const found = await stop.unless(this.#bridge.wait(id, {signal: waiting.signal}));
    waiting.abort();
    return found && 'kind' in found ? found : undefined;
  }

  async #stored(id: string): Promise<Outcome | undefined> {
    const recent = this.#recent.get(id);
    if (recent) return recent;
    const found = (await this.#mayRead(id)) ? await this.#bridge.get(id) : undefined;
    if (!found)
      throw invalid(`There is no call "${id}" in the allowed folders. Pass the id that a subagent tool gave.`);
    return 'kind' in found ? found : undefined;
  }
}
