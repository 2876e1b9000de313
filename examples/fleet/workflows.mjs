import {runAgent} from 'subagent-bridge/temporal/workflow';

const PASSING = {check: 'git diff --check', review: ['claude-code']};
const LIMITS = {timeoutMs: 120_000, maxWaitMs: 12 * 3_600_000};

/** One task, for one agent. A short `lostAfterMs` keeps this demonstration short. */
export async function task(provider, prompt) {
  return runAgent({provider, prompt, permissions: 'full', ...PASSING, ...LIMITS}, {lostAfterMs: 4000});
}
