import {within} from '../process/clock.js';
import type {System} from '../process/system.js';
import {type Look, Watchdog} from '../watchdog/watchdog.js';
import type {Agent} from './agent.js';
import type {CallLog} from './log.js';
import type {Plan} from './plan.js';

const LOOK_MS = 1000;
const CHALLENGE =
  'Automatic check: you have been silent for a while. Go on with the task. If it is done, give your final answer again, in full.';

/** Runs the watchdog over one turn. Gives the way to stop it. */
export function watch(
  agent: Agent,
  plan: Plan,
  log: CallLog,
  {clock, census}: System,
  afterCatchingUp: (judge: () => void) => Promise<void>,
): () => void {
  const watchdog = new Watchdog(plan.watchdog, agent.pid, () => census.table.now());
  const {tickMs} = watchdog;
  const {decided} = log;
  let callOff: (() => void) | undefined;

  async function tick(): Promise<void> {
    let look: Look | undefined;
    if (watchdog.wantsLook(log.elapsedMs)) {
      look = (await within(clock, LOOK_MS + tickMs, agent.range.look())) ?? {
        members: [],
        doubt: 'the scan took too long',
      };
    }
    await afterCatchingUp(() => {
      for (const ruling of watchdog.judge(log.elapsedMs, look)) {
        log.add(ruling);
        const isChallenge = ruling.type === 'notice' && ruling.code === 'stall-challenge' && !decided.isOpen;
        if (isChallenge && plan.provider.supports.includes('steer'))
          void agent.conversation.ask({action: 'challenge', text: CHALLENGE});
      }
    });
    if (!decided.isOpen) arm();
  }

  function arm(): void {
    // On the clock's own grid, so that all silent calls tick together and share one scan.
    if (Number.isFinite(tickMs)) callOff = clock.after(tickMs - (clock.now() % tickMs) + 1, tick);
  }

  const stopObserving = log.observe(fact => {
    watchdog.observe(fact);
    if (fact.type === 'started') arm();
  });
  return () => {
    stopObserving();
    callOff?.();
  };
}
