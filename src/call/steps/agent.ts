import {isDeepStrictEqual} from 'node:util';
import {Agent, type Owner, type Recipe} from '../../agent/agent.js';
import {approver} from '../../agent/approval.js';
import {invocationOf} from '../../agent/invocation.js';
import type {StandbyPool} from '../../agent/standby-pool.js';
import {watch} from '../../agent/watch.js';
import {homeIn} from '../../home.js';
import {checkAnswer} from '../../log/answer-check.js';
import {readPictures} from '../../request/pictures.js';
import type {Spec} from '../../request/spec.js';
import {CallFailure, messageOf} from '../../settlement/errors.js';
import {guardSettings, warnOfWideFolders} from '../guard-settings.js';
import {hintOnFailedStart, recipeOf} from '../recipe.js';
import type {Scope, Step} from '../scope.js';

/** A short turn is over by then, and need not share the processor with a starting standby. */
const RESTOCK_MS = 1000;
/** How long an idle turn or a provisional verdict waits for the terminal frame. */
const TERMINAL_FRAME_MS = 2000;

/** One agent and its range, for one turn. */
export const agent: Step = async scope => {
  const {call, log, spec} = scope;
  const {provider} = call;
  const {validator} = call.task;
  const given = {
    platform: call.system.platform,
    stateDir: call.shared.hosted?.stored.folder,
    secrets: call.task.secrets,
  };
  const recipe = await scope.until(recipeOf(provider, spec, {...given, budget: log.arbiter.budgetLeft}));
  if (!recipe) return;
  const mayStandBy = provider.standby && isForeseeable(spec);
  const standbys = mayStandBy ? call.shared.standbys : undefined;
  for (const message of call.shared.standbys?.takeWarnings() ?? []) call.warn(message);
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
    return Promise.all([ended, validator && checkAnswer(log, validator, call.system, ended)]);
  });
  await runTurn(scope, launched);
};

/** A standby could not have opened that session, have those inputs, or read settings that are put there or checked only now. */
function isForeseeable({prepare, worktree, setup: {resume, images, mcpServers, trust}}: Spec): boolean {
  return [prepare, worktree, resume, images, mcpServers, trust].every(option => option === undefined);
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
  const unrecorded = (secrets || pictures) && {secrets: secrets ?? {}, pictures: pictures ?? {}};
  return {note, approve: approver(task, {note, decided: scope.decided, questions, system}), unrecorded};
}

/** Gives no agent if there is a verdict. */
async function launch(scope: Scope, recipe: Recipe, standbys: StandbyPool | undefined): Promise<Agent | undefined> {
  const {call, spec, decided} = scope;
  const {system, task} = call;
  const token = system.newToken();
  const invocation = invocationOf(recipe.provider, recipe.setup);
  if ('problem' in invocation) {
    scope.note({type: 'spawn-failed', token, message: invocation.problem});
    return undefined;
  }
  if (call.redirect) invocation.env = call.redirect(invocation.env).env;
  call.concealer.learn(invocation.env);
  const {setup, provider, confine} = recipe;
  const owner = await ownerOf(scope);
  warnOfWideFolders(scope, homeIn());
  const more = confine && provider.folders?.(setup).locked;
  await guardSettings(scope, {writable: setup.writablePaths ?? [], home: homeIn(invocation.env), more});
  if (decided.isOpen) return undefined;
  if (spec !== task.spec || !isDeepStrictEqual(setup, spec.setup))
    scope.note({type: 'recipe', protocol: spec.protocol, setup});
  const standby = await standbys?.take(recipe, invocation, owner, decided);
  if (!standby)
    scope.note({
      type: 'launch',
      token,
      resume: spec.setup.resume,
      ...(confine && {hint: hintOnFailedStart(provider.name)}),
    });
  await call.recorder?.beforeSpawn();
  return (
    standby ??
    Agent.launch(recipe, {...invocation, env: {...invocation.env, ...call.spans?.env}, token}, system, owner, decided)
  );
}

/** Sends the prompt and the steers, runs the turn's timers, and returns with the verdict. */
async function runTurn(scope: Scope, agent: Agent): Promise<void> {
  const {call, log, spec, decided} = scope;
  const {session} = agent;
  const {clock} = call.system;

  const sendSteers = (): void => {
    if (!session.hasStarted || decided.isOpen) return;
    const unsent = call.steers.texts.slice(call.steers.sent);
    call.steers.sent += unsent.length;
    for (const text of unsent) void session.ask({action: 'steer', text});
  };
  call.events.on('steer', sendSteers);
  scope.defer(() => call.events.off('steer', sendSteers));

  let stopWaiting: (() => void) | undefined;
  const giveUpWaiting = async (): Promise<void> => {
    await log.addAfterCatchingUp(() => (decided.isOpen ? [] : [{type: 'patience-over'}]));
    stopWaiting = undefined;
    if (!decided.isOpen) void session.ask({action: 'probe'});
  };
  scope.defer(() => stopWaiting?.());
  scope.defer(
    log.observe(fact => {
      // Later, so that the provider is not called back from inside its own report.
      if (fact.type === 'started') queueMicrotask(sendSteers);
      if (fact.type === 'idle' || ('provisional' in fact && fact.provisional))
        stopWaiting ??= clock.after(TERMINAL_FRAME_MS, giveUpWaiting);
    }),
  );

  const startup = {type: 'timer', reason: 'startup', afterMs: spec.startupMs} as const;
  const isLate = (): boolean => !session.hasStarted && !decided.isOpen;
  scope.defer(clock.after(spec.startupMs, () => isLate() && log.addAfterCatchingUp(() => (isLate() ? [startup] : []))));
  scope.defer(watch(agent, {spec, provider: call.provider}, log, call.system));

  const isReady =
    !decided.isOpen && (session.hasShakenHands || (await scope.until(session.ask({action: 'handshake'}))));
  if (isReady && call.snapshotTaken) await scope.until(call.snapshotTaken);
  if (isReady) await call.recorder?.beforePrompt();
  if (isReady && !decided.isOpen) {
    call.hasPrompted = true;
    agent.child.turnBegan = call.system.platform.table.now();
    void session.ask({action: 'start', text: spec.prompt});
  }
  await decided.opened;
}
