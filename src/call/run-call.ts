import {settle} from '../log/settle.js';
import {endRange} from '../process/ladder.js';
import type {Outcome} from '../settlement/outcome.js';
import type {LocalCall} from './local-call.js';
import {Scope, type Step} from './scope.js';
import {admit} from './steps/admit.js';
import {agent} from './steps/agent.js';
import {authorize} from './steps/authorize.js';
import {deadline} from './steps/deadline.js';
import {prepare} from './steps/prepare.js';
import {retry} from './steps/retry.js';
import {slot} from './steps/slot.js';

/**
 * The whole life of a call. `deadline` sees to it that there is a verdict in time. Every wait in a later step ends with
 * the verdict, and the releases that follow share one budget of `teardownMs`.
 */
export const STEPS: readonly Step[] = [
  deadline, // gives the verdict when the time is up, or the signal aborts
  admit, // claims the id and the name, and starts the record; or waits for the call that has this id
  retry, // runs the steps below once for each attempt, in a scope of its own
  slot, // waits for one of the `maxConcurrent` places
  prepare, // runs the prepare command, if the folder needs it
  authorize, // asks the host
  agent, // starts the agent, sends the prompt, and waits for the verdict; its release ends the range
];

const UNDELIVERED = 'A steer could not be delivered to the turn.';

/** Never rejects. */
export async function runCall(call: LocalCall, steps = STEPS): Promise<Outcome> {
  const {log, system, recorder, task} = call;
  const scope = new Scope(call);
  await scope.run(steps);

  // Every attempt's scope is closed by now. A range is still open and untried only if a release failed.
  const abandoned = log.arbiter.ranges.open.flatMap(({identity, wasEnded}) => (wasEnded ? [] : identity));
  const unsent = call.steers.takeUnsent().length > 0 ? [UNDELIVERED] : [];
  for (const message of unsent) log.add({type: 'caveat', message});
  const outcome = call.joined
    ? {...call.joined, warnings: [...call.joined.warnings, ...unsent]}
    : await settle(log, {
        abandoned,
        endRange: (range, budget) => endRange(range, budget, system),
        validate: task.validate,
        store: async (own, open) => (await recorder?.settle(own, open)) ?? own,
      });
  // Only now, so that the call can be reached, and is guarded, until its outcome is stored.
  await scope.close();
  return outcome;
}
