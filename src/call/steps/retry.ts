import {frozen} from '../../request/spec.js';
import {backoffAfter} from '../../settlement/retry.js';
import type {Step} from '../scope.js';

const CONTINUE =
  'Your last attempt at this task was cut off. See what is already done, and go on from there without repeating it. The task:';

/** Runs the later steps once for each attempt. The arbiter says whether a verdict allows another. */
export const retry: Step = async (scope, next) => {
  const {call, log, spec} = scope;
  await next(scope.child());
  while (log.arbiter.mayRetryNow) {
    const resume = log.arbiter.retry?.resume;
    const backoffMs = backoffAfter(log.arbiter.attempt, call.system.random.fraction());
    // The failure itself says more than a timeout in the backoff would.
    if (log.elapsedMs + backoffMs >= spec.timeoutMs) return;
    scope.note({type: 'retry', backoffMs});
    // An agent that starts over has heard none of them.
    if (resume === undefined) call.steers.sent = 0;
    const resumed = {...spec, prompt: `${CONTINUE}\n\n${spec.prompt}`, setup: {...spec.setup, resume}};
    const attempt = scope.child(resume === undefined ? spec : frozen(resumed));
    await attempt.sleep(backoffMs);
    await next(attempt);
  }
};
