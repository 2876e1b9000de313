// One world: a host with a bridge and its calls, and whoever comes after it if it crashes.

import {Latch, sleep} from '../../src/base/clock.js';
import {bridgeOf} from '../../src/bridge/bridge.js';
import {Host as BridgeHost} from '../../src/bridge/host.js';
import {beginJob} from '../../src/bridge/worker.js';
import type {Bridge, Call, Outcome, Provider} from '../../src/index.js';
import type {Fact} from '../../src/outcome/facts.js';
import type {Detached, Launch} from '../../src/process/platform.js';
import {createSystem} from '../../src/process/system.js';
import {cleanUpAfterHost} from '../../src/registry/after-host.js';
import type {Job} from '../../src/registry/detach.js';
import {HostedCalls} from '../../src/registry/hosted-calls.js';
import {diceFor} from '../dice.js';
import {buggyStages, observeBuggily} from './bugs.js';
import {CALL_VARIABLE, Caller} from './caller.js';
import {Host} from './host.js';
import {Journal, type Memory} from './journal.js';
import {Kernel} from './kernel.js';
import {drawPlan, extended, type Plan} from './plan.js';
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

/** What many worlds share. `repository` is a real folder that passes for one, and is never written. */
type Shared = {memory: Memory; repository: string};

export async function runWorld(seed: string, number: number, {memory, repository}: Shared): Promise<World> {
  const dice = diceFor(`${seed}/${number}`);
  const plan = number % 2 === 0 ? drawPlan(dice) : extended(drawPlan(dice), diceFor(`${seed}/${number}/more`));
  const time = new Time();
  const kernel = new Kernel(time, dice, plan.table);
  const around = {time, dice, kernel};
  const journal = new Journal(memory, time, dice, plan.journal, id => withId(id).folder);
  const callers = plan.calls.map(call => new Caller(call, around));
  const named = (name: unknown): Caller => callers.find(caller => caller.plan.id === name) as Caller;
  const withId = (id: unknown): Caller => callers.find(caller => caller.id === id) as Caller;
  const callerOf = ({env, args}: Launch): Caller => named(env[CALL_VARIABLE] ?? args[0]);
  // The bridge takes its own pid from `process`. So its successors have that too, with a later start.
  const itself = kernel.start({pid: process.pid});
  const host = new Host(around, journal, callerOf, itself, startWorker);
  const world: World = {plan, callers, host, kernel, facts: [], stored: new Map(), told: [], troubles: []};
  const crashed = new Latch<Host>();
  const workers: Promise<unknown>[] = [];
  const providers = callers.flatMap(caller => caller.providers);

  /** The bridge's own code in that process. */
  function bridgeHostIn(one: Host, socket?: string): BridgeHost {
    function onFact(fact: object, id: string): void {
      if (one.crashedAt !== undefined) return;
      if (world.facts.push([time.now(), id, fact as Fact]) === plan.crash?.atFact) {
        const victim = plan.detached?.crashes === 'worker' ? one : host;
        victim.crash();
        crashed.open(victim);
      }
      observeBuggily(fact as Fact, withId(id)?.plan.bug);
    }
    const stages = buggyStages(id => withId(id)?.plan.bug);
    const maxConcurrent = one === host ? plan.maxConcurrent : undefined;
    return new BridgeHost({providers, stateDir: STATE_DIR, maxConcurrent, onFact}, {...one.parts, stages, socket});
  }

  async function checkLeftovers(one: Host): Promise<void> {
    await sleep(time, 1);
    if (one.timers.size > 0) world.troubles.push(`${one.timers.size} timers outlive the bridge`);
    const hasUnendedRange = plan.calls.some(({bug}) => bug === 'scan-throws');
    if (one.guarded.size > 0 && !hasUnendedRange) world.troubles.push('the guardian still has work');
  }

  /** Its life, cut short by its crash. */
  const lifeOf = (one: Host, life: Promise<unknown>): Promise<unknown> =>
    Promise.race([life, crashed.opened.then(victim => (victim === one ? undefined : life))]);

  /** Does what `bin/worker.ts` does. */
  async function startWorker(): Promise<Detached> {
    const row = kernel.start({});
    const worker = new Host(around, journal, callerOf, row);
    const input = new Latch<string | undefined>();
    void crashed.opened.then(victim => victim === host && input.open(undefined));
    async function work(): Promise<void> {
      const job: Job | undefined = JSON.parse((await input.opened) ?? 'null');
      await sleep(time, dice.between(30, 100));
      if (!job) return worker.exit();
      const caller = withId(job.id);
      const own = bridgeHostIn(worker, job.host.socket);
      const [call] = (await beginJob(job, own, name => providers.find(each => each.name === name) as Provider)) as [
        Call,
      ];
      caller.host = worker;
      await caller.follow(call, worker, call.cancel);
      await own.release();
      await sleep(worker.parts.clock, CALM_MS);
      await checkLeftovers(worker);
      worker.exit();
    }
    workers.push(lifeOf(worker, work()));
    const hand = (job: string): void => input.open(host.crashedAt === undefined ? job : undefined);
    return {pid: row.pid, hand, drop: () => input.open(undefined), letGo() {}};
  }

  async function detach(caller: Caller, bridge: Bridge): Promise<void> {
    await sleep(host.parts.clock, caller.plan.startMs);
    caller.id = caller.plan.id;
    const {state} = await bridge.detach({...caller.requestIn(repository), id: caller.id});
    const ending = state !== 'failed' && (await bridge.wait(caller.id).catch(() => undefined));
    if (ending && 'kind' in ending && host.crashedAt === undefined) world.told.push(ending);
  }

  async function hostsLife(): Promise<void> {
    const bridge = bridgeOf(bridgeHostIn(host));
    await Promise.all(
      callers.map(caller => (plan.detached ? detach(caller, bridge) : caller.call(bridge, host, repository))),
    );
    await sleep(host.parts.clock, CALM_MS);
    await bridge.close();
    await checkLeftovers(host);
  }

  async function afterCrash(victim: Host): Promise<void> {
    const since = Number(victim.crashedAt);
    await sleep(time, dice.between(30, 100));
    const {parts} = new Host(around, journal, callerOf, itself.alive ? itself : kernel.start({pid: process.pid}));
    const guardian = (): Promise<void> => {
      const system = createSystem(parts);
      const left = {guarded: [...victim.guarded.values()], since};
      return cleanUpAfterHost(left, system, stateDir => new HostedCalls(stateDir, system).stored);
    };
    const command = async (afterMs: number): Promise<void> => {
      await sleep(time, afterMs);
      const bridge = bridgeOf(new BridgeHost({providers: [], stateDir: STATE_DIR}, parts));
      const states = await Promise.all(callers.map(({id}) => id && bridge.get(id).catch(() => undefined)));
      world.told.push(...states.filter(state => typeof state === 'object' && 'kind' in state));
      await bridge.close();
    };
    const {settledBy} = plan.crash ?? {};
    await Promise.all([settledBy !== 'command' && guardian(), settledBy === 'both' && command(dice.between(0, 500))]);
    // A guardian leaves a journal that is out of order to the next command.
    if (settledBy === 'command' || plan.journal || plan.detached) await command(CALM_MS);
  }

  const blame = (error: unknown): void => void world.troubles.push(`uncaught: ${(error as Error).stack}`);
  process.on('uncaughtException', blame).on('unhandledRejection', blame);
  // The bridge shares out its event loop by the real time, which would differ between two runs.
  performance.now = () => time.now();
  const cleaningUp = crashed.opened.then(afterCrash);
  const life = lifeOf(host, hostsLife())
    .then(() => Promise.all(workers))
    .then(() => (crashed.isOpen ? cleaningUp : undefined));
  if (!(await time.runUntil(life.catch(blame), LONGEST_MS))) world.troubles.push('it never came to its end');
  Reflect.deleteProperty(performance, 'now');
  process.off('uncaughtException', blame).off('unhandledRejection', blame);

  for (const {id} of callers.filter(({id}) => journal.store.entry(id)))
    world.stored.set(id, JSON.parse(journal.store.outcome(id) ?? 'null'));
  return world;
}
