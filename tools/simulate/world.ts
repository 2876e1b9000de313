// One world: a host with a bridge and its calls, and whoever comes after it if it crashes.

import {createBridge, type Outcome} from '../../src/index.js';
import type {Launch} from '../../src/process/platform.js';
import {createSystem} from '../../src/process/system.js';
import {cleanUpAfterHost} from '../../src/remote/after-host.js';
import {HostedCalls} from '../../src/remote/hosted-calls.js';
import type {Fact} from '../../src/settlement/facts.js';
import {Latch, sleep} from '../../src/time/clock.js';
import {diceFor} from '../dice.js';
import {buggyStages, observeBuggily} from './bugs.js';
import {CALL_VARIABLE, Caller} from './caller.js';
import {Host} from './host.js';
import {Journal, type Memory} from './journal.js';
import {Kernel} from './kernel.js';
import {drawPlan, type Plan} from './plan.js';
import {Time} from './time.js';

const STATE_DIR = '/simulated';
const LONGEST_MS = 10 * 3_600_000;
/** By then every trouble is over. */
const CALM_MS = 10_000;

export type World = {
  plan: Plan;
  callers: Caller[];
  host: Host;
  kernel: Kernel;
  /** Each with the time of the world, and the id of its call. */
  facts: [number, string, Fact][];
  /** By id, as the journal has them in the end. `null`: it has the call as unsettled. */
  stored: Map<string, Outcome | null>;
  /** What a command was told that looked while the guardian was at work. */
  told: Outcome[];
  /** What was wrong with the host itself. */
  troubles: string[];
};

export async function runWorld(name: string, memory: Memory): Promise<World> {
  const dice = diceFor(name);
  const plan = drawPlan(dice);
  const time = new Time();
  const kernel = new Kernel(time, dice, plan.table);
  const around = {time, dice, kernel};
  const journal = new Journal(memory, time, dice, plan.journal);
  const callers = plan.calls.map(call => new Caller(call, around));
  const named = (name: unknown): Caller => callers.find(caller => caller.plan.id === name) as Caller;
  const callerOf = ({env, args}: Launch): Caller => named(env[CALL_VARIABLE] ?? args[0]);
  // The bridge takes its own pid from `process`. So its successors have that too, with a later start.
  const host = new Host(around, journal, callerOf, kernel.start({pid: process.pid}));
  const world: World = {plan, callers, host, kernel, facts: [], stored: new Map(), told: [], troubles: []};
  const crashed = new Latch();

  function onFact(fact: Fact, id: string): void {
    if (crashed.isOpen) return;
    if (world.facts.push([time.now(), id, fact]) === plan.crash?.atFact) {
      host.crash();
      crashed.open();
    }
    observeBuggily(fact, callers.find(caller => caller.id === id)?.plan.bug);
  }

  async function hostsLife(): Promise<void> {
    const providers = callers.map(({provider}) => provider);
    const {maxConcurrent} = plan;
    const stages = buggyStages(id => callers.find(caller => caller.id === id)?.plan.bug);
    const internal = {...host.parts, onFact, stages};
    const bridge = createBridge({providers, stateDir: STATE_DIR, maxConcurrent, internal});
    await Promise.all(callers.map(caller => caller.call(bridge, host)));
    await sleep(host.parts.clock, CALM_MS);
    await bridge.close();
    await sleep(time, 1);
    if (host.timers.size > 0) world.troubles.push(`${host.timers.size} timers outlive the bridge`);
    const hasUnendedRange = plan.calls.some(({bug}) => bug === 'scan-throws');
    if (host.guarded.size > 0 && !hasUnendedRange) world.troubles.push('the guardian still has work');
    if (host.programs.some(({stdin, stdout, stderr}) => !(stdin.destroyed && stdout.destroyed && stderr.destroyed)))
      world.troubles.push('a pipe outlives the bridge');
  }

  async function afterCrash(since: number): Promise<void> {
    await sleep(time, dice.between(30, 100));
    const {parts} = new Host(around, journal, callerOf, kernel.start({pid: process.pid}));
    const guardian = (): Promise<void> => {
      const system = createSystem(parts);
      const left = {guarded: [...host.guarded.values()], since};
      return cleanUpAfterHost(left, system, stateDir => new HostedCalls(stateDir, system).stored);
    };
    const command = async (afterMs: number): Promise<void> => {
      await sleep(time, afterMs);
      const bridge = createBridge({providers: [], stateDir: STATE_DIR, internal: parts});
      const states = await Promise.all(callers.map(({id}) => id && bridge.get(id).catch(() => undefined)));
      world.told.push(...states.filter(state => typeof state === 'object' && 'kind' in state));
      await bridge.close();
    };
    const {settledBy} = plan.crash ?? {};
    await Promise.all([settledBy !== 'command' && guardian(), settledBy === 'both' && command(dice.between(0, 500))]);
    // A guardian leaves a journal that is out of order to the next command.
    if (settledBy === 'command' || plan.journal) await command(CALM_MS);
  }

  const blame = (error: unknown): void => void world.troubles.push(`uncaught: ${(error as Error).stack}`);
  process.on('uncaughtException', blame).on('unhandledRejection', blame);
  // The bridge shares out its event loop by the real time, which would differ between two runs.
  performance.now = () => time.now();
  const life = crashed
    .unless(hostsLife())
    .then(() => (host.crashedAt === undefined ? undefined : afterCrash(host.crashedAt)));
  if (!(await time.runUntil(life.catch(blame), LONGEST_MS))) world.troubles.push('it never came to its end');
  Reflect.deleteProperty(performance, 'now');
  process.off('uncaughtException', blame).off('unhandledRejection', blame);

  for (const {id} of callers.filter(({id}) => journal.store.entry(id)))
    world.stored.set(id, JSON.parse(journal.store.outcome(id) ?? 'null'));
  return world;
}
