import type {Bridge} from '../../bridge/api.js';
import type {Admitted, OwnCalls} from '../own-calls.js';
import type {SubagentRun} from './host.js';
import type {Waiter} from './waiter.js';

/** dsh stops a tool in the same way when the user cancels it and when dsh itself is about to exit. Only time tells them apart. */
const EXITING_MS = 2000;

/** The plugin's calls under `detach`. */
export class Workers {
  readonly #bridge: Bridge;
  readonly #own: OwnCalls;
  readonly #waiter: Waiter;
  #isUnloaded = false;

  constructor(bridge: Bridge, own: OwnCalls, waiter: Waiter) {
    this.#waiter = waiter;
    this.#bridge = bridge;
    this.#own = own;
  }

  async run(admitted: Admitted, signal: AbortSignal): Promise<SubagentRun> {
    const id = await this.#own.detach(admitted);
    const disposed = new AbortController();
    const unwanted = AbortSignal.any([signal, disposed.signal]);
    const result = this.#waiter(id, unwanted).then(found => {
      if (unwanted.aborted) this.#cancelUnlessExiting(id);
      return found;
    });
    return {id, localAgent: undefined, result, dispose: async () => disposed.abort()};
  }

  unload(): void {
    this.#isUnloaded = true;
  }

  #cancelUnlessExiting(id: string): void {
    // If the cancel fails, the call still has its deadline.
    const cancel = (): unknown => this.#isUnloaded || this.#bridge.cancel(id).catch(() => {});
    this.#bridge.internal.system.clock.after(EXITING_MS, cancel, {unref: true});
  }
}
