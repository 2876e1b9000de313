import {within} from '../base/clock.js';
import type {Provider} from '../contract.js';
import type {CallLog} from '../log/call-log.js';
import {type Look, Watchdog} from '../outcome/watchdog/watchdog.js';
import type {System} from '../process/system.js';
import type {Spec} from '../request/spec.js';
import type {Agent} from './agent.js';

const LOOK_MS = 1000;
const TOO_SLOW: Look = {members: [], doubt: 'the scan took too long'};
const CHALLENGE =
  'Automatic check: you have been silent for a while. Go on with the task. If it is done, give your final answer again, in full.';

/** Runs the watchdog over one turn. Gives the way to stop it. */
export function watch(
  agent: Agent,
  {spec, provider}: {spec: Spec; provider: Provider},
  log: CallLog,
  {clock, platform}: System,
): () => void {
  const watchdog = new Watchdog(spec.watchdog, agent.child.pid, () => platform.table.now());
  const {tickMs} = watchdog;
  const {decided} = log;
  let callOff: (() => void) | undefined;

  async function tick(): Promise<void> {
    const look = watchdog.wantsLook(log.elapsedMs)
      ? ((await within(clock, LOOK_MS + tickMs, agent.child.range.look())) ?? TOO_SLOW)
      : undefined;
    if (!decided.isOpen)
      await log.addAfterCatchingUp(() => (decided.isOpen ? [] : watchdog.judge(log.elapsedMs, look)));
    if (!decided.isOpen) arm();
  }

  function arm(): void {
    // On the clock's own grid, so that all silent calls tick together and share one scan.
    if (Number.isFinite(tickMs)) callOff = clock.after(tickMs - (clock.now() % tickMs) + 1, tick);
  }

  const stopObserving = log.observe(fact => {
    watchdog.observe(fact);
    if (fact.type === 'started') arm();
    if (fact.type === 'started' || (fact.type === 'tool-start' && fact.kind !== 'edit')) agent.child.expectCommand();
    if (fact.type !== 'notice' || fact.code !== 'stall-challenge' || !provider.supports.includes('steer')) return;
    // Later, so that a listener who cancels at this notice comes first.
    queueMicrotask(() => decided.isOpen || agent.session.ask({action: 'challenge', text: CHALLENGE}));
  });
  return () => {
    stopObserving();
    callOff?.();
  };
}
