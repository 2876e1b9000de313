import type {Provider} from '../../contract.js';
import {realFolder} from '../../request/folder.js';
import {invalid} from '../../settlement/errors.js';
import {systemClock, within} from '../../time/clock.js';
import type {OwnCalls} from '../own-calls.js';
import type {Requests} from '../requests.js';
import {type SubagentProvider, textOf} from './host.js';
import {resultOf} from './result.js';
import type {CallDefaults} from './settings.js';
import type {Workers} from './workers.js';

const MARGIN_MS = 5000;

/** How long to wait for a call that was told to stop. The bridge has settled it well before. */
export function stopBudget({teardownMs}: CallDefaults): number {
  return teardownMs + MARGIN_MS;
}

/** dsh waits for a `dispose` without limit, and drops the answer if it rejects. */
export async function waitAtMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  await within(systemClock, milliseconds, work).catch(() => {});
}

/** What the operator has set for every call. */
export type Standing = {
  defaults: CallDefaults;
  requests: Requests;
  own: OwnCalls;
  /** With `detach`. */
  workers?: Workers;
};

export function subagentOf(provider: Provider, {defaults, requests, own, workers}: Standing): SubagentProvider {
  return {
    name: provider.name,
    inheritsParentContext: false,
    capabilities: {agentOptions: false, outputSchema: false, depthLimit: false, toolFilter: false, persona: false},
    async start({label, prompt, parent, signal, cwd, resume, effort, images, worktree, workOf, continues}) {
      if (prompt.some(({type}) => type !== 'text')) throw invalid('A prompt holds text alone. Name a file instead.');
      const session = parent.session?.header;
      const folder = realFolder(cwd ?? session?.cwd ?? '.');
      // The bridge picks the id: dsh's tool call ids repeat between sessions.
      const task = {...defaults, prompt: textOf(prompt), label: ['dsh', session?.id, label].filter(Boolean).join(' ')};
      const choices = {provider: provider.name, cwd: folder, resume, effort, images, worktree, workOf};
      const admitted = await (continues === undefined
        ? requests.first({...task, ...choices}, [folder])
        : requests.next(continues, task, [folder]));
      if (workers) return workers.run(admitted, signal);
      const call = own.start({...admitted, request: {...admitted.request, signal}});
      return {
        id: call.id,
        localAgent: undefined,
        result: call.outcome.then(outcome => resultOf(outcome, requests.stepsAfter(outcome))),
        dispose() {
          call.cancel();
          return waitAtMost(stopBudget(defaults), call.outcome);
        },
      };
    },
  };
}
