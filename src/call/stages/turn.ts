import type {AgentLease} from '../../agent/lease.js';
import type {Budget} from '../../base/budget.js';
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
  const {log} = scope;
  const lease = await leaseAgent(scope);
  if (!lease) return;
  log.catchUp = () => lease.agent.catchUp();
  scope.defer(budget => giveBack(scope, lease, budget));
  await talk(scope, lease.agent);
}

/** A session keeps its agent only if the whole call is `ok`, which under a schema is known only after the answer's check. */
async function giveBack({call, log}: Scope, lease: AgentLease, budget: Budget): Promise<void> {
  const {validator} = call.task;
  const {history} = log;
  log.catchUp = undefined;
  const pausing = history.stage.isOver && !history.stage.verdict?.error ? lease.pause?.(budget) : undefined;
  const silence = pausing ?? lease.release(budget);
  await Promise.all([silence, validator && checkAnswer(log, validator, call.system, silence)]);
  if (pausing && !(history.verdict?.turn === 'completed' && lease.keep?.())) await lease.release(budget);
}
