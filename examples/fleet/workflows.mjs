import {runAgent} from 'subagent-bridge/temporal/workflow';

/** One task, for one agent. A short `lostAfterMs` keeps this demonstration short. */
export async function task(provider, prompt) {
  return runAgent({provider, prompt, permissions: 'full', timeoutMs: 120_000}, {lostAfterMs: 4000});
}
