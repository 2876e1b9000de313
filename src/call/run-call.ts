// The whole life of a call. It ends because `keepDeadline` adds a timer to its facts, which gives whichever stage is running a
// verdict. The log then opens `decided`, which ends that stage's waits. Its releases have `teardownMs` together, and `next` then
// answers 'settle'.
import {settle} from '../log/settle.js';
import type {Outcome} from '../outcome/outcome.js';
import {isSetup} from '../outcome/stages.js';
import {endRange} from '../process/ladder.js';
import {accept, stagesOf} from './accept.js';
import {admit} from './admit.js';
import {keepDeadline} from './deadline.js';
import type {LocalCall} from './local-call.js';
import {inScope, Scope} from './scope.js';
import {awaitSession} from './session/await-session.js';
import {checkResume} from './session/check-resume.js';
import {awaitConversation} from './session/continuation.js';
import {Prompts} from './turn/prompts.js';
import {QueuePlace} from './waiting/queue-place.js';

/** Never rejects, since none of `Scope.run`, `settle` and `Scope.close` does. */
export async function runCall(call: LocalCall): Promise<Outcome> {
  const scope = new Scope(call);
  const {stages} = call.shared;
  /** If the id is that of another call, this one only waits for that call's outcome. */
  let joinedOutcome: Outcome | undefined;
  await scope.run(async () => {
    accept(scope);
    await keepDeadline(scope);
    // Also after a verdict, so that a call that is cancelled at once is recorded.
    joinedOutcome = await admit(scope);
  });
  if (!call.log.history.isJoiner)
    await scope.run(
      awaitConversation,
      awaitSession,
      checkResume,
      ...stagesOf(scope).stages.flatMap(name => stages[name].requireRunnable ?? []),
      () => call.trust?.noteEarly(scope),
      () => runStages(call),
    );
  await call.beginning.turn?.session.keeper.conclude(call);
  const outcome = await finish(call, joinedOutcome);
  // Only now, so that other processes can reach the call, and its guardian knows of it, until the outcome is stored.
  await scope.close();
  return outcome;
}

async function runStages(call: LocalCall): Promise<void> {
  const {log, system} = call;
  const {stages} = call.shared;
  const {history} = log;
  const place = new QueuePlace(call);
  const prompts = new Prompts(call);
  let backoffMs = 0;
  for (;;) {
    const pause = (scope: Scope): unknown => backoffMs > 0 && scope.sleep(backoffMs);
    await inScope(call, prompts.specOfStage(), pause, place.take, stages[history.stage.name].run);
    if (!history.stage.isOver && isSetup(history.stage.name)) log.add({type: 'passed'});
    if (!history.stage.isOver) throw new Error(`the stage ${history.stage.name} has returned with no verdict`);

    const following = history.next({msLeft: call.time.leftOf('deadline'), jitter: system.random.fraction()});
    if (following === 'settle') return;
    const {name, retry} = following;
    backoffMs = following.backoffMs;
    if (retry) place.giveUp();
    const isHandover = retry?.kind === 'handover';
    const feedback = retry && stages[history.stage.name].feedback?.(history);
    log.add(
      retry
        ? {type: 'retry', backoffMs, ...(isHandover && {isHandover}), ...(feedback && {feedback})}
        : {type: 'stage', name},
    );
  }
}

async function finish(call: LocalCall, joinedOutcome: Outcome | undefined): Promise<Outcome> {
  const {log, system, recorder, snapshots, task} = call;
  call.settling.open();
  await call.listenersTold;
  const unsent = call.steers.hasUnsent ? ['A steer could not be delivered to the turn.'] : [];
  if (joinedOutcome) return {...joinedOutcome, warnings: [...joinedOutcome.warnings, ...unsent]};
  for (const message of unsent) call.warn(message);
  const range = log.history.ranges.kept;
  const kept = range && {range, serial: call.beginning.turn?.session.keeper.serial};
  // Each wait in `settle` is limited by what is left of the budget.
  return settle(log, system, {
    // Every stage's scope is closed by now, so only a bug leaves a range that nobody has tried to end.
    abandoned: log.history.ranges.open.flatMap(({identity, wasTried}) => (wasTried ? [] : identity)),
    endRange: (range, budget) => endRange(range, budget, system),
    validator: task.validator,
    recordChanges: snapshots?.hasWorkspace ? () => snapshots.takeLast() : undefined,
    store: async (own, open) => (await recorder?.settle(own, open, kept)) ?? own,
  });
}
