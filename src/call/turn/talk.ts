import type {Agent} from '../../agent/agent.js';
import {watch} from '../../agent/watch.js';
import type {Scope} from '../scope.js';

/** How long an idle turn or a provisional verdict waits for the terminal frame. */
const TERMINAL_FRAME_MS = 2000;

/** Sends the prompt and the steers, runs the turn's timers, and returns with the verdict. */
export async function talk(scope: Scope, agent: Agent): Promise<void> {
  const {call, log, spec, decided} = scope;
  const {session} = agent;
  const {clock} = call.system;

  const sendSteers = (): void => {
    if (!session.hasStarted || decided.isOpen) return;
    for (const text of call.steers.takeUnsent()) void session.ask({action: 'steer', text});
  };
  scope.defer(call.steers.onAdded(sendSteers));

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
  if (isReady && call.snapshots?.taken) await scope.until(call.snapshots.taken);
  if (isReady) await call.recorder?.beforePrompt();
  if (isReady && !decided.isOpen) {
    agent.child.turnBegan ??= call.system.platform.table.now();
    void session.ask({action: 'start', text: spec.prompt});
  }
  await decided.opened;
}
