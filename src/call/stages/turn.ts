import {checkAnswer} from '../../log/answer-check.js';
import type {Spec} from '../../request/spec.js';
import {askHost} from '../authorize.js';
import {inScope, type Scope} from '../scope.js';
import {adaptedToPast, goOnFrom} from '../turn/go-on.js';
import {leaseAgent} from '../turn/lease-agent.js';
import {talk} from '../turn/talk.js';
import {putBackEarlierWork} from './checkout.js';
import type {Stage} from './stage.js';

/** One agent works on the prompt. */
export const turn: Stage = {
  isWanted: spec => spec.reviewOf === undefined,

  async run(scope) {
    const spec = await beginTurn(scope);
    if (spec) await inScope(scope.call, spec, runAgent);
  },
};

/** All that comes before the agent. Gives what that is asked, or nothing if the turn has its verdict already. */
export async function beginTurn(scope: Scope): Promise<Spec | undefined> {
  const {call} = scope;
  const {trust, snapshots, restorer} = call;
  const takenUp = scope.log.history.stage.attempt.number === 1 ? call.conversation.value?.takenUp : undefined;
  const {hasCompleted, isLanding} = takenUp?.past ?? {};
  await scope.run(
    putBackEarlierWork,
    () => trust?.note(scope),
    () => hasCompleted || askHost(scope, 'attempt'),
    // A rebase is next, and would only throw the snapshot away.
    () => (hasCompleted && isLanding) || snapshots?.beforeTurn(scope),
    () => restorer?.restore(scope),
    () => takenUp && goOnFrom(scope, takenUp),
  );
  if (scope.decided.isOpen) return undefined;
  const goingOn = adaptedToPast(scope);
  return (await trust?.withdrawIfChanged(scope, goingOn)) ?? goingOn;
}

async function runAgent(scope: Scope): Promise<void> {
  const {call, log} = scope;
  const {validator} = call.task;
  const lease = await leaseAgent(scope);
  if (!lease) return;
  log.catchUp = () => lease.agent.catchUp();
  scope.defer(budget => {
    log.catchUp = undefined;
    const released = lease.release(budget);
    return Promise.all([released, validator && checkAnswer(log, validator, call.system, released)]);
  });
  await talk(scope, lease.agent);
}
