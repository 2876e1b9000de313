import {systemClock, within} from '../../base/clock.js';
import {invalid} from '../../base/errors.js';
import type {Provider} from '../../contract.js';
import {realFolder} from '../../request/folder.js';
import type {Requests} from '../tools/requests.js';
import {type SubagentProvider, textOf} from './dsh-api.js';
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

type Plugin = {defaults: CallDefaults; requests: Requests; workers: Workers};

export function subagentOf(provider: Provider, {defaults, requests, workers}: Plugin): SubagentProvider {
  return {
    name: provider.name,
    inheritsParentContext: false,
    capabilities: {agentOptions: false, outputSchema: false, depthLimit: false, toolFilter: false, persona: false},
    async start({label, prompt, parent, signal, cwd, choices}) {
      if (prompt.some(({type}) => type !== 'text')) throw invalid('A prompt holds text alone. Name a file instead.');
      const session = parent.session?.header;
      const folder = realFolder(cwd ?? session?.cwd ?? '.');
      // The bridge picks the id: dsh's tool call ids repeat between sessions.
      const task = {
        ...choices,
        provider: provider.name,
        prompt: textOf(prompt),
        label: ['dsh', session?.id, label].filter(Boolean).join(' '),
        timeoutMs: defaults.timeoutMs,
      };
      const {id, call} = await requests.start(task, [folder], {signal});
      if (!call) return workers.follow(id, signal);
      return {
        id,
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
