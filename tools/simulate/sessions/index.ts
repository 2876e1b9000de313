// One session in each world. Its turns are cancelled and run out of time, and its agent and its host are killed at any moment.

import {Latch, sleep} from '../../../src/base/clock.js';
import {bridgeOf} from '../../../src/bridge/bridge.js';
import {Host as BridgeHost} from '../../../src/bridge/host.js';
import type {AgentSession, Provider} from '../../../src/index.js';
import type {Launch} from '../../../src/process/platform.js';
import {createSystem} from '../../../src/process/system.js';
import {cleanUpAfterHost} from '../../../src/registry/after-host.js';
import {HostedCalls} from '../../../src/registry/hosted-calls.js';
import {type Dice, diceFor} from '../../dice.js';
import {Host} from '../host.js';
import {Journal, Memory} from '../journal.js';
import {Kernel} from '../kernel.js';
import {Program} from '../program.js';
import {PROTOCOLS, type ProtocolName} from '../protocols.js';
import type {Tally} from '../run.js';
import {printFindings, type Story, tallyOf} from '../stories.js';
import {Time} from '../time.js';
import {type Saved, serveTurns} from './agent.js';

const OWNER = 'session';
const TURNS = 8;
const [AMPLE_MS, TEARDOWN_MS, SLACK_MS] = [60_000, 2000, 250];

export function simulateSessions(seed: string, sessions: number, first?: number, step?: number): Promise<Tally> {
  const memory = new Memory();
  const run = (world: number): Promise<Story> => runWorld(diceFor(`${seed}/session ${world}`), memory);
  return tallyOf({invariant: 'Sessions', run}, sessions, first, step);
}

export async function showSession(seed: string, world: number): Promise<boolean> {
  return printFindings(await runWorld(diceFor(`${seed}/session ${world}`), new Memory(), console.log));
}

async function runWorld(dice: Dice, memory: Memory, tell?: (line: string) => void): Promise<Story> {
  const time = new Time();
  const kernel = new Kernel(time, dice, undefined);
  const around = {time, dice, kernel};
  const {troubles, counts}: Story = {troubles: [], counts: []};
  const protocol = PROTOCOLS[dice.pick(Object.keys(PROTOCOLS) as ProtocolName[])];
  const saved: Saved = {turns: [], troubled: new Set()};
  const answered: string[] = [];
  let agent: Program | undefined;
  let resume: string | undefined;
  let number = 0;

  // Only its parent can know that a group is still the agent's, once nobody in it has a mark.
  const living = (): unknown[] => kernel.livingOf(OWNER).filter(({marks}) => marks.length > 0);
  function launch({args, token}: Launch, parent: number): Program {
    if (living().length > 0) troubles.push('an agent began beside a process of the one before');
    agent = new Program(around, {owner: OWNER, marks: [token], parent});
    serveTurns(agent, protocol.speaker(args), saved, around);
    return agent;
  }
  const journal = new Journal(memory, time, dice, undefined, () => {
    throw new Error('No files are kept here.');
  });
  const real = protocol.provider({bin: process.execPath, inheritEnv: false});
  const provider: Provider = {
    ...real,
    connect: (channel, setup) => real.connect({...channel, lookUp: async () => undefined}, setup),
  };

  async function turn(session: AgentSession, {parts: {clock}}: Host, crashed: Latch): Promise<void> {
    const prompt = `turn-${number++}`;
    const blow = dice.pick(['timeout', 'cancel', 'kill', undefined, undefined, undefined] as const);
    const ms = dice.between(1, dice.pick([20, 500]));
    const timeoutMs = blow === 'timeout' ? ms : AMPLE_MS;
    const dueAt = time.now() + (blow === 'cancel' ? ms : timeoutMs) + TEARDOWN_MS + SLACK_MS;
    const call = session.start({prompt, timeoutMs});
    const callOff = clock.after(ms, () =>
      blow === 'cancel' ? call.cancel() : blow === 'kill' && agent?.exit(null, 'SIGKILL'),
    );
    const outcome = await crashed.unless(call.outcome);
    callOff();
    if (!outcome || crashed.isOpen) return;
    const {
      ok,
      error,
      text,
      process: {range},
      sessionId,
    } = outcome;
    counts.push(`turn: ${error?.code ?? range}`);
    if (time.now() > dueAt) troubles.push(`${prompt} was ${time.now() - dueAt} ms late`);
    if (!ok && !blow && !saved.troubled.has(prompt)) troubles.push(`${prompt} failed for no reason: ${error.message}`);
    if (range !== 'kept' && living().length > 0) troubles.push(`${prompt} is ${range}, and has left processes`);
    if (!ok) return;
    answered.push(prompt);
    resume = sessionId;
    const named = text.split(',');
    if (named.at(-1) !== prompt || text.includes('afterthought')) troubles.push(`${prompt} has the answer "${text}"`);
    if (answered.some(each => !named.includes(each))) troubles.push(`${prompt} remembers only ${text}`);
  }

  /** Gives whether the host has crashed. */
  async function hostsLife(host: Host): Promise<boolean> {
    const crashed = new Latch();
    const onFact = (fact: object, id: string): void =>
      tell?.(`${time.now()} ${id.slice(0, 6)} ${JSON.stringify(fact)}`);
    const bridge = bridgeOf(new BridgeHost({providers: [provider], stateDir: '/simulated', onFact}, host.parts));
    const idleMs = dice.pick([300, AMPLE_MS]);
    const session = bridge.session({provider: provider.name, cwd: '/', resume, idleMs, teardownMs: TEARDOWN_MS});
    const crash = (): void => {
      host.crash();
      crashed.open();
    };
    const callOff = dice.chance(0.3) ? time.after(dice.between(0, 4000), crash) : undefined;
    while (number < TURNS && !crashed.isOpen) {
      await turn(session, host, crashed);
      const pauseMs = dice.pick([0, 0, dice.between(0, 3000)]);
      if (dice.chance(0.1)) agent?.exit(null, 'SIGKILL');
      await crashed.unless(sleep(time, pauseMs));
      const isOverdue = pauseMs > idleMs + TEARDOWN_MS + SLACK_MS && !crashed.isOpen;
      if (isOverdue && living().length > 0) troubles.push('an agent outlived the idle limit');
    }
    const report = dice.chance(0.5) && !crashed.isOpen ? await crashed.unless(session.close()) : undefined;
    if (report && !crashed.isOpen && (report.range !== 'empty' || living().length > 0))
      troubles.push(`close says ${report.range}, with ${living().length} processes left`);
    if (!crashed.isOpen) await crashed.unless(bridge.close());
    callOff?.();
    await sleep(time, 1);
    if (!crashed.isOpen && host.timers.size + host.guarded.size > 0) troubles.push('work outlives the bridge');
    return crashed.isOpen;
  }

  async function life(): Promise<void> {
    const newHost = (): Host => new Host(around, journal, () => ({plan: {}, launch}), kernel.start({pid: process.pid}));
    for (let host = newHost(); await hostsLife(host); ) {
      counts.push('the host was killed');
      const left = {guarded: [...host.guarded.values()], since: Number(host.crashedAt)};
      await sleep(time, dice.between(30, 100));
      host = newHost();
      const system = createSystem(host.parts);
      await cleanUpAfterHost(left, system, stateDir => new HostedCalls(stateDir, system).stored);
      if (living().length > 0) troubles.push('a process outlived its host');
    }
    if (living().length > 0) troubles.push('a process outlived the bridge');
  }

  performance.now = () => time.now();
  if (!(await time.runUntil(life(), 100 * AMPLE_MS))) troubles.push('it never came to its end');
  Reflect.deleteProperty(performance, 'now');
  return {troubles: [...troubles, ...kernel.harm], counts};
}
