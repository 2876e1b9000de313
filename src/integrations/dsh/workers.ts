import {systemClock} from '../../base/clock.js';
import type {Services} from '../tools/index.js';
import type {SubagentRun} from './dsh-api.js';
import {waitFor} from './result.js';

/** dsh stops a tool in the same way when the user cancels it and when dsh itself is about to exit. Only time tells them apart. */
const EXITING_MS = 2000;

/** The plugin's calls under `detach`. */
export class Workers {
  readonly #services: Services;
  #isUnloaded = false;

  constructor(services: Services) {
    this.#services = services;
  }

  follow(id: string, signal: AbortSignal): SubagentRun {
    const disposed = new AbortController();
    const unwanted = AbortSignal.any([signal, disposed.signal]);
    const result = waitFor(this.#services, id, unwanted).then(found => {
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
    const cancel = (): unknown => this.#isUnloaded || this.#services.bridge.cancel(id).catch(() => {});
    systemClock.after(EXITING_MS, cancel, {unref: true});
  }
}
