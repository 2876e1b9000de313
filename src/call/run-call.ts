import {settle} from '../log/settle.js';
import {endRange} from '../process/ladder.js';
import {recordChanges} from '../remote/record-changes.js';
import {agentMayWrite} from '../request/spec.js';
import type {Outcome} from '../settlement/outcome.js';
import type {LocalCall} from './local-call.js';
import {Scope, type Step} from './scope.js';
import {admit} from './steps/admit.js';
import {agent} from './steps/agent.js';
import {authorize} from './steps/authorize.js';
import {awaitSession} from './steps/await-session.js';
import {check} from './steps/check.js';
import {deadline} from './steps/deadline.js';
import {moveIn} from './steps/move-in.js';
import {prepare} from './steps/prepare.js';
import {checkResume} from './steps/resume.js';
import {retry} from './steps/retry.js';
import {sequel} from './steps/sequel.js';
import {slot} from './steps/slot.js';
import {snapshot} from './steps/snapshot.js';
import {trust} from './steps/trust.js';
import {earlierWork, worktree} from './steps/worktree.js';

const UNDELIVERED = 'A steer could not be delivered to the turn.';

/**
 * The whole life of a call. `deadline` sees to it that the arbiter has a verdict in time. A later step waits only through
 * its scope, where the verdict ends the wait, or with a short limit of its own. The attempt's releases then have
 * `teardownMs` together. A range is a started program with all its descendants.
 */
export function stepsOf({task: {spec, onApproval}, shared, beginning: {from}}: LocalCall): Step[] {
  const {hosted, slots} = shared;
  const {resume} = spec.setup;
  const trusting = spec.setup.trust ? trust(hosted?.stored) : undefined;
  const checking = spec.check ? check(spec.check) : undefined;
  const tracksChanges =
    spec.worktree || (spec.changes !== false && (agentMayWrite(spec.setup) || onApproval || spec.approvals === 'ask'));
  const steps = [
    deadline, // gives the verdict when the time is up, or the signal aborts
    hosted && admit(hosted), // claims the id and the name, and starts the record; or waits for the call that has this id
    hosted && spec.sequel && sequel(spec.sequel, hosted.stored), // waits for the conversation's earlier calls, and takes their session
    (spec.sequel || resume) && !from && awaitSession, // waits for any other call in that session
    hosted && resume && !from && checkResume(resume, hosted.stored), // sees that it names a session, and one of this folder
    checking?.confirm, // sees that the check has a sandbox, if it needs one
    hosted && spec.worktree && worktree(hosted.stored), // makes or takes over the copy in which the steps below work
    trusting?.note, // notes which settings the folder has
    retry, // runs the steps below once for each attempt, a fallback's too, in a scope of its own
    slots && slot(slots), // waits for one of the `maxConcurrent` places
    hosted && spec.prepare && prepare(spec.prepare, hosted.stored), // runs the prepare command, if the folder needs it
    hosted && spec.sequel && spec.worktree && earlierWork(hosted.stored), // puts that back into a copy that was made again
    shared.authorize && authorize, // asks the program that made the bridge
    trusting?.notePrepared, // notes the settings now, if a prepare command may have written them
    hosted && tracksChanges && snapshot(hosted.stored), // begins the first snapshot, for which the prompt waits
    hosted && from && moveIn(from, hosted.stored), // puts in the patch and the session that the call had on another machine
    trusting?.confirm, // withdraws `trust` if the folder's settings have changed
    checking?.run, // afterwards, runs the check, which has the last word on a completed turn
    agent, // starts the agent, sends the prompt, and waits for the verdict; its release ends the range
  ];
  return steps.filter(step => typeof step === 'function');
}

/** Never rejects, since none of `run`, `settle` and `close` does. */
export async function runCall(call: LocalCall, steps: readonly Step[]): Promise<Outcome> {
  const {log, system, recorder, task} = call;
  const scope = new Scope(call);
  await scope.run(steps);
  call.settling.open();
  await call.heard;
  const calls = call.files === 'none' ? undefined : call.shared.hosted?.stored;

  // Every attempt's scope is closed by now, so only a bug leaves a range that nobody has tried to end.
  const abandoned = log.arbiter.ranges.open.flatMap(({identity, wasTried}) => (wasTried ? [] : identity));
  const unsent = call.steers.sent < call.steers.texts.length ? [UNDELIVERED] : [];
  for (const message of unsent) call.warn(message);
  // Each wait in `settle` is limited by what is left of the budget.
  const outcome = call.outcomeOfSameId
    ? {...call.outcomeOfSameId, warnings: [...call.outcomeOfSameId.warnings, ...unsent]}
    : await settle(log, system, {
        abandoned,
        endRange: (range, budget) => endRange(range, budget, system),
        validator: task.validator,
        recordChanges:
          calls && (() => recordChanges(task.spec.id, log, calls, {hasRun: call.hasPrompted, work: call.agentWork})),
        store: async (own, open) => (await recorder?.settle(own, open)) ?? own,
      });
  // Only now, so that other processes can reach the call, and its guardian knows of it, until the outcome is stored.
  await scope.close();
  return outcome;
}
