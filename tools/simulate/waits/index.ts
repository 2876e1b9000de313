// Two hosts share a journal, two agents and their usage limits. One runs a batch, and the other single calls.

import {Latch, sleep} from '../../../src/base/clock.js';
import {bridgeOf} from '../../../src/bridge/bridge.js';
import {Host as BridgeHost} from '../../../src/bridge/host.js';
import {STAGES} from '../../../src/call/stages/index.js';
import type {Call, CallRequest, Outcome, Provider} from '../../../src/index.js';
import {type Dice, diceFor} from '../../dice.js';
import {Host} from '../host.js';
import {Journal, Memory} from '../journal.js';
import {Kernel} from '../kernel.js';
import type {Tally} from '../run.js';
import {printFindings, type Story, tallyOf} from '../stories.js';
import {Time} from '../time.js';
import {Accounts, AGENTS} from './accounts.js';

const MINUTE = 60_000;
const [TIMEOUT_MS, TEARDOWN_MS] = [30 * MINUTE, 5000];
const WAKING_MS = 11_000;
/** Longer than all limits and all work of a world together. */
const AMPLE_MS = 24 * 60 * MINUTE;

type Asked = Pick<CallRequest, 'provider' | 'fallback' | 'maxWaitMs' | 'timeoutMs' | 'teardownMs' | 'cwd'>;

export function simulateWaits(seed: string, calls: number, first?: number, step?: number): Promise<Tally> {
  const memory = new Memory();
  const run = (world: number): Promise<Story> => runWorld(diceFor(`${seed}/waits ${world}`), memory);
  const sizeOf = ({counts}: Story): number => counts.filter(what => what.startsWith('call')).length;
  return tallyOf({invariant: 'Waits', run, sizeOf}, calls, first, step);
}

export async function showWaits(seed: string, world: number): Promise<boolean> {
  return printFindings(await runWorld(diceFor(`${seed}/waits ${world}`), new Memory(), console.log));
}

function drawRequest(dice: Dice, waits: (number | undefined)[]): Asked {
  const [provider = '', other = ''] = dice.chance(0.7) ? AGENTS : AGENTS.toReversed();
  const fallback = dice.chance(0.3) ? [other] : [];
  return {provider, fallback, maxWaitMs: dice.pick(waits), timeoutMs: TIMEOUT_MS, teardownMs: TEARDOWN_MS, cwd: '/'};
}

async function runWorld(dice: Dice, memory: Memory, tell?: (line: string) => void): Promise<Story> {
  const time = new Time();
  const kernel = new Kernel(time, dice, undefined);
  const noProgram = (): never => {
    throw new Error('No program is started here.');
  };
  const journal = new Journal(memory, time, dice, undefined, noProgram);
  const hosts = [{pid: process.pid}, {}].map(
    traits => new Host({time, dice, kernel}, journal, noProgram, kernel.start(traits)),
  );
  const [steady, doomed] = hosts as [Host, Host];
  const isUp = (clock: unknown): boolean =>
    hosts.some(host => host.parts.clock === clock && host.crashedAt === undefined);
  const accounts = new Accounts(time, dice, ({call}) => isUp(call.system.clock));
  const {troubles} = accounts;
  const counts: string[] = [];
  const crashed = new Latch();
  const providers = AGENTS.map(
    name => ({name, supports: ['resume'], jobs: accounts.jobs[name]}) as unknown as Provider,
  );
  const pausedUntil = new Map<string, number>();
  let wokeAt = 0;
  function onFact(fact: {type: string; until?: string}, id: string): void {
    tell?.(`${time.now()} ${id.slice(0, 6)} ${JSON.stringify(fact)}`);
    const overMs = time.date() - Math.max(pausedUntil.get(id) ?? Number.NaN, wokeAt);
    if (overMs > WAKING_MS) troubles.push(`${id} was paused for ${overMs} ms too long`);
    pausedUntil.set(id, Date.parse(fact.until ?? ''));
  }
  const [ofBatch, ofSingles] = hosts.map(({parts}) => {
    const stages = {...STAGES, turn: {...STAGES.turn, run: accounts.work}};
    return bridgeOf(
      new BridgeHost(
        {providers, stateDir: '/simulated', maxConcurrent: dice.pick([undefined, 2]), onFact},
        {...parts, stages},
      ),
    );
  }) as [ReturnType<typeof bridgeOf>, ReturnType<typeof bridgeOf>];

  async function judge(call: Call, {maxWaitMs}: Asked, host: Host): Promise<void> {
    const startedAt = time.now();
    let dueAt = startedAt + (maxWaitMs ?? 0) + TIMEOUT_MS + TEARDOWN_MS;
    const isCancelled = dice.chance(0.1);
    const cancel = (): void => {
      dueAt = Math.min(dueAt, time.now() + TEARDOWN_MS);
      call.cancel();
    };
    const callOff = isCancelled ? host.parts.clock.after(dice.between(0, 60 * MINUTE), cancel) : undefined;
    const outcome: Outcome | undefined = await (host === doomed ? crashed.unless(call.outcome) : call.outcome);
    callOff?.();
    counts.push(
      `call: ${outcome ? [outcome.error?.code ?? 'ok', outcome.error?.reason].filter(Boolean).join(' ') : 'crashed'}`,
    );
    if (!outcome) return;
    if (time.now() > dueAt + 250) troubles.push(`${call.id} was ${time.now() - dueAt} ms late`);
    if (maxWaitMs === AMPLE_MS && !isCancelled && !outcome.ok)
      troubles.push(`${call.id} could wait, and has ${outcome.error.code}`);
    if (outcome.ok !== (accounts.completed.get(call.id) === 1))
      troubles.push(`${call.id} has not done its turn exactly once`);
  }

  async function single(): Promise<void> {
    await sleep(time, dice.between(0, 20 * MINUTE));
    const request = drawRequest(dice, [undefined, 10 * MINUTE, AMPLE_MS, AMPLE_MS]);
    if (!crashed.isOpen) await judge(ofSingles.start({...request, prompt: 'Work.'}), request, doomed);
  }

  async function life(): Promise<void> {
    const request = drawRequest(dice, [2 * MINUTE, AMPLE_MS, AMPLE_MS]);
    const batch = ofBatch.each(Array(dice.between(2, 6)).fill('Work.'), request, {jobs: dice.between(1, 3)});
    await Promise.all([...batch.map(call => judge(call, request, steady)), single(), single(), single()]);
    await sleep(time, MINUTE);
    await ofBatch.close();
    await sleep(time, 1);
    if (steady.timers.size > 0) troubles.push(`${steady.timers.size} timers outlive the bridge`);
  }

  if (dice.chance(0.3))
    time.after(dice.between(0, 30 * MINUTE), () => {
      doomed.crash();
      accounts.forgetNews();
      crashed.open();
    });
  if (dice.chance(0.3))
    time.after(dice.between(0, 30 * MINUTE), () => {
      time.sleptMs += dice.between(MINUTE, 120 * MINUTE);
      wokeAt = time.date();
      counts.push('the machine slept');
    });
  performance.now = () => time.now();
  if (!(await time.runUntil(life(), 2 * AMPLE_MS))) troubles.push('it never came to its end');
  Reflect.deleteProperty(performance, 'now');
  return {troubles, counts: [...counts, ...Array(accounts.hits).fill('a limit was met')]};
}
