import {Agent, type Recipe} from '../../agent/agent.js';
import {approver} from '../../agent/approval.js';
import {invocationOf} from '../../agent/invocation.js';
import type {StandbyPool} from '../../agent/standby-pool.js';
import {checkAnswer} from '../../log/answer-check.js';
import type {Scope, Step} from '../scope.js';
import {runTurn} from './turn.js';

/** A short turn is over by then, and need not share the processor with a starting standby. */
const RESTOCK_MS = 1000;

/** One agent and its range, for one turn. */
export const agent: Step = async scope => {
  const {call, log, spec} = scope;
  const {provider, validate} = call.task;
  const recipe = {provider, setup: spec.setup, teardownMs: spec.teardownMs};
  // A standby could not have opened that session, or read what the prepare has only now put there.
  const mayStandBy = provider.standby && spec.setup.resume === undefined && spec.prepare === undefined;
  const standbys = mayStandBy ? call.shared.standbys : undefined;
  const launched = await launch(scope, recipe, standbys);
  if (!launched) return;

  if (standbys) {
    scope.defer(() => standbys.restock(recipe, 0));
    scope.defer(standbys.restock(recipe, RESTOCK_MS));
  }
  log.catchUp = () => launched.catchUp();
  scope.defer(budget => {
    log.catchUp = undefined;
    const ended = launched.end(budget);
    return Promise.all([ended, checkAnswer(log, validate, ended)]);
  });
  await runTurn(scope, launched);
};

/** Gives no agent if there is a verdict. */
async function launch(scope: Scope, recipe: Recipe, standbys: StandbyPool | undefined): Promise<Agent | undefined> {
  const {call, spec, decided} = scope;
  const {system, task} = call;
  const token = system.newToken();
  const invocation = invocationOf(task.provider, spec.setup);
  if ('problem' in invocation) {
    scope.note({type: 'spawn-failed', token, message: invocation.problem});
    return undefined;
  }
  const owner = {note: scope.note, approve: approver(task, scope.note, decided, system.clock)};
  const standby = await standbys?.take(recipe, invocation, owner, decided);
  if (!standby) scope.note({type: 'launch', token, resume: spec.setup.resume});
  await call.recorder?.beforeSpawn();
  return standby ?? Agent.launch(recipe, {...invocation, token}, system, owner, decided);
}
