import {frozen, type Spec} from '../../request/spec.js';
import type {CheckReport} from '../../settlement/outcome.js';
import {backoffAfter} from '../../settlement/retry.js';
import {asData} from '../../wire/data.js';
import {obstacleOf} from '../check-obstacle.js';
import {handedOver, resumed} from '../handover.js';
import type {Step} from '../scope.js';

/** Runs the later steps once for each attempt. The arbiter says whether a verdict allows another, and whose. */
export const retry: Step = async (scope, next) => {
  const {call, log} = scope;
  /** What the present agent was first asked. */
  let {spec} = scope;
  let retried = 0;
  await next(scope.child());
  for (let sequel = log.arbiter.retryNow; sequel; sequel = log.arbiter.retryNow) {
    const {again, successor} = sequel;
    const {check} = log.arbiter.isChecking ? log.arbiter.outcome : {};
    if (check && obstacleOf(check, spec)) return;
    const backoffMs = check ? 0 : backoffAfter(++retried, call.system.random.fraction());
    if (again && log.elapsedMs + backoffMs < spec.timeoutMs) {
      scope.note({type: 'retry', backoffMs});
      // An agent that starts over has heard none of them.
      if (again.resume === undefined) call.steers.sent = 0;
      const attempt = scope.child(check ? afterCheck(spec, check, again.resume) : resumed(spec, again.resume));
      await attempt.sleep(backoffMs);
      await next(attempt);
    } else if (successor) {
      spec = handedOver(call, scope.spec, successor.provider);
      retried = 0;
      call.steers.sent = 0;
      scope.note({type: 'retry', backoffMs: 0, isHandover: true});
      await next(scope.child(spec));
    } else {
      // The failure itself says more than a timeout in the backoff would.
      return;
    }
  }
};

/** An agent that cannot resume starts over, and so needs the task again. */
function afterCheck(spec: Spec, {command, outputTail}: CheckReport, resume: string | undefined): Spec {
  const failure = `The check of the work on this task has failed. Find the cause and mend it; the check then runs again.\n\nThe check:\n${asData(command, 'the command line')}\n\nThe end of its output:\n${asData(outputTail, 'the check')}`;
  if (resume === undefined) return frozen({...spec, prompt: `${failure}\n\nThe task:\n\n${spec.prompt}`});
  return frozen({...spec, prompt: failure, setup: {...spec.setup, resume, images: undefined}});
}
