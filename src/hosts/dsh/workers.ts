import type {Bridge} from '../../bridge/api.js';
import {isInside} from '../../request/folder.js';
import type {CallRequest} from '../../request/request.js';
import {invalid, messageOf} from '../../settlement/errors.js';
import type {OwnCalls} from '../own-calls.js';
import type {SubagentResult, SubagentRun} from './host.js';
import {resultOf} from './result.js';

/** dsh stops a tool in the same way when the user cancels it and when dsh itself is about to exit. Only time tells them apart. */
const EXITING_MS = 2000;

/** The plugin's calls under `detach`. */
export class Workers {
  readonly #bridge: Bridge;
  readonly #own: OwnCalls;
  #isUnloaded = false;

  constructor(bridge: Bridge, own: OwnCalls) {
    this.#bridge = bridge;
    this.#own = own;
  }

  async run(request: CallRequest, signal: AbortSignal): Promise<SubagentRun> {
    const id = await this.#own.detach(request);
    const disposed = new AbortController();
    const unwanted = AbortSignal.any([signal, disposed.signal]);
    const result = this.#resultOf(id, unwanted).then(found => {
      if (unwanted.aborted) this.#cancelUnlessExiting(id);
      return found;
    });
    return {id, localAgent: undefined, result, dispose: async () => disposed.abort()};
  }

  /** For any call in these real folders. The signal ends the wait alone. */
  async wait(id: string, folders: string[], signal: AbortSignal): Promise<SubagentResult> {
    const cwd = (await this.#bridge.internal.stored().store.entry(id))?.heading.cwd;
    if (cwd !== undefined && folders.some(folder => isInside(folder, cwd))) return this.#resultOf(id, signal);
    throw invalid(`There is no call "${id}" in this session's folder. subagent_list gives the ids.`);
  }

  unload(): void {
    this.#isUnloaded = true;
  }

  /** Never rejects. */
  async #resultOf(id: string, signal: AbortSignal): Promise<SubagentResult> {
    const unfinished = (stopReason: 'aborted' | 'error', cause: string): SubagentResult => {
      return {stopReason, output: [], diagnostic: `${cause} subagent_wait gives what became of the call ${id}.`};
    };
    try {
      const call = await this.#bridge.wait(id, {signal});
      if ('kind' in call) return resultOf(call);
      return unfinished(
        'aborted',
        call.pending ? "The agent is waiting for the user's approval." : 'The wait was stopped.',
      );
    } catch (error) {
      return unfinished('error', messageOf(error));
    }
  }

  #cancelUnlessExiting(id: string): void {
    // If the cancel fails, the call still has its deadline.
    const cancel = (): unknown => this.#isUnloaded || this.#bridge.cancel(id).catch(() => {});
    this.#bridge.internal.system.clock.after(EXITING_MS, cancel, {unref: true});
  }
}
