// Gets the agent for a turn: cold, from the bridge's standbys, or the one that its session has kept.

import {isDeepStrictEqual} from 'node:util';
import type {Owner} from '../../agent/agent.js';
import {approver} from '../../agent/approval.js';
import {invocationOf} from '../../agent/invocation.js';
import {type AgentLease, coldLease} from '../../agent/lease.js';
import {toolCaller} from '../../agent/tools/run.js';
import {CallFailure, messageOf} from '../../base/errors.js';
import {homeIn} from '../../home.js';
import {readPictures} from '../../request/pictures.js';
import type {Spec} from '../../request/spec.js';
import {guardSettings, warnOfWideFolders} from '../sandbox/guard-settings.js';
import type {Scope} from '../scope.js';
import type {GuardedRequest} from '../session/keeper.js';
import {hintOnFailedStart, launchPlanOf} from './launch-plan.js';

/** Gives none if the stage has its verdict. */
export async function leaseAgent(scope: Scope): Promise<AgentLease | undefined> {
  const {call, spec} = scope;
  const {standbys} = call.shared;
  for (const message of standbys?.takeWarnings() ?? []) call.warn(message);
  const keeper = call.beginning.turn?.session.keeper;
  if (keeper) return keeper.lease(scope, () => requestOf(scope));
  const request = await requestOf(scope);
  if (!request) return undefined;
  const mayStandBy = standbys && call.provider.standby && isForeseeable(spec);
  return mayStandBy ? standbys.lease(request) : coldLease(request, call.system);
}

/** A standby could not have opened that session, have those inputs, or read settings that are put there or checked only now. */
function isForeseeable({prepare, worktree, setup: {resume, images, mcpServers, tools, trust}}: Spec): boolean {
  return [prepare, worktree, resume, images, mcpServers, tools, trust].every(option => option === undefined);
}

async function requestOf(scope: Scope): Promise<GuardedRequest | undefined> {
  const {call, log, decided} = scope;
  const spec = forkingOnce(scope);
  const {provider, system, task} = call;
  const {spending, transcript, stage} = log.history;
  // What judges the work needs the range to be empty.
  const staysAlive = call.beginning.turn && !spec.check && !spec.review && !spec.land;
  const given = {platform: system.platform, stateDir: call.shared.stateDir, secrets: task.secrets, staysAlive};
  const plan = await scope.until(launchPlanOf(provider, spec, {...given, budget: spending.left(transcript.shares)}));
  if (!plan) return undefined;
  const {setup, confine} = plan;
  const invocation = invocationOf(provider, setup);
  if ('problem' in invocation) {
    scope.note({type: 'spawn-failed', token: system.newToken(), message: invocation.problem});
    return undefined;
  }
  invocation.env = call.copy.value?.redirect(invocation.env).env ?? invocation.env;
  call.concealer.learn(invocation.env);
  const owner = await ownerOf(scope);
  warnOfWideFolders(scope, homeIn());
  const more = confine && provider.folders?.(setup).locked;
  const guard = await guardSettings(scope, {writable: setup.writablePaths ?? [], home: homeIn(invocation.env), more});
  if (decided.isOpen) return undefined;
  // A replay goes by the request, or by the last such fact.
  if (stage.retry || call.beginning.parent || !isDeepStrictEqual(setup, task.spec.setup))
    scope.note({type: 'setup', protocol: spec.protocol, setup});
  return {
    plan,
    invocation,
    owner,
    guard,
    stop: decided,
    mayBeUnsaved: setup.resume !== undefined && call.conversation.value?.ofEarlierTurn?.isSaved === false,
    traceEnv: call.traceEnv,
    hint: confine && hintOnFailedStart(provider.name),
    recorded: () => call.recorded(),
  };
}

/** A further attempt resumes the fork's own session, or starts over. */
function forkingOnce({call, spec}: Scope): Spec {
  const {fork, resume} = spec.setup;
  const isOfParent =
    resume !== undefined && resume === (call.task.spec.setup.resume ?? call.conversation.value?.sessionId);
  return fork && !isOfParent ? {...spec, setup: {...spec.setup, fork: undefined}} : spec;
}

async function ownerOf(scope: Scope): Promise<Owner> {
  const {task, system, questions} = scope.call;
  const {secrets} = task;
  const {note, spec} = scope;
  const {images} = spec.setup;
  const refuse = (error: unknown): never => {
    throw new CallFailure('TURN_FAILED', messageOf(error), 'picture');
  };
  const pictures = images && (await scope.until(readPictures(images).catch(refuse)));
  const turn = {note, decided: scope.decided, questions, system};
  return {note, approve: approver(task, turn), callTool: toolCaller(task, turn), unrecorded: {secrets, pictures}};
}
