// `npm run chaos -- --sessions N`: programs talk with a stand-in agent, while the agent, a turn or the program is struck at random.
import {mkdtempSync, realpathSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {execa} from 'execa';
import type {Outcome} from '../../src/index.js';
import {type Dice, diceFor} from '../dice.js';
import {type Found, handleOn, processesIn} from '../machine.js';
import {ROOT} from '../programs.js';

const TURNS = 12;
const BLOWS = ['kill the agent', 'kill the host', 'timeout', 'cancel', undefined, undefined, undefined] as const;
const ACTS = ['say', 'say', 'leave', 'slow 30', 'crash', 'fail'];

type Host = {run(turn: object): Promise<Outcome | undefined>; kill(): void; end(): Promise<unknown>};

/** Says whether nothing was found. */
export async function chaosOfSessions(seed: string, count: number, parallel: number): Promise<boolean> {
  const startedAt = Date.now();
  const queue = Array.from({length: count}, (_, number) => number);
  const counts: Record<string, number> = {};
  let findings = 0;
  const tally = (what: string): void => {
    counts[what] = (counts[what] ?? 0) + 1;
  };
  async function work(): Promise<void> {
    for (let number = queue.shift(); number !== undefined; number = queue.shift()) {
      const folder = realpathSync(mkdtempSync(join(tmpdir(), 'chaos-')));
      const before = findings;
      for await (const finding of talk(folder, diceFor(`${seed}/session ${number}`), tally))
        console.log(`FAILED ${++findings}: session ${number} in ${folder}: ${finding}`);
      if (findings === before) rmSync(folder, {recursive: true, force: true, maxRetries: 5});
    }
  }
  await Promise.all(Array.from({length: parallel}, work));
  console.table(Object.fromEntries(Object.entries(counts).sort()));
  console.log(
    `${count} sessions, seed ${seed}, ${Math.round((Date.now() - startedAt) / 1000)} s, ${findings} findings`,
  );
  return findings === 0;
}

async function* talk(folder: string, dice: Dice, tally: (what: string) => void): AsyncIterable<string> {
  const idleMs = dice.pick([20, 600_000, 600_000]);
  const said: string[] = [];
  let resume: string | undefined;
  let host = startHost(folder, {idleMs});

  for (let number = 0; number < TURNS; number++) {
    const prompt = `${dice.pick(ACTS)} ${number}`;
    const blow = dice.pick(BLOWS);
    const ms = dice.between(1, dice.pick([10, 60, 600]));
    if (blow) tally(`struck: ${blow}`);
    const running = host.run({
      prompt,
      ...(blow === 'timeout' && {timeoutMs: ms}),
      ...(blow === 'cancel' && {cancelMs: ms}),
    });
    if (blow?.startsWith('kill')) await sleep(ms);
    if (blow === 'kill the agent')
      for (const {pid, command} of processesIn(folder)) if (command.includes('agent.mjs')) handleOn(pid)('SIGKILL');
    if (blow === 'kill the host') host.kill();
    const outcome = await running;
    tally(`ended: ${outcome ? (outcome.error?.code ?? outcome.process.range) : 'with its host'}`);
    if (outcome?.ok) said.push(prompt);
    if (outcome?.ok) resume = outcome.sessionId;
    if (!blow && !outcome?.ok && !/^(crash|fail)/.test(prompt)) yield `"${prompt}" failed: ${outcome?.error?.message}`;
    if (outcome?.kind === 'teardown-failure') yield outcome.error.message;
    if (outcome?.turn === 'failed' && processesIn(folder).length > 0) yield `"${prompt}" failed, and left processes`;
    if (blow !== 'kill the host') continue;
    await host.end();
    for (const {command} of await leftIn(folder)) yield `${command} outlived its host`;
    host = startHost(folder, {idleMs, resume});
  }

  const last = await host.run({prompt: 'recall'});
  const forgotten = said.filter(prompt => !last?.text.split(',').includes(prompt));
  if (!last?.ok || forgotten.length > 0) yield `it has forgotten [${forgotten}]: ${last?.error?.message}`;
  await host.end();
  for (const {command} of await leftIn(folder)) yield `${command} outlived the session`;
}

function startHost(folder: string, options: object): Host {
  const args = [join(ROOT, 'fixtures/sessions/host.mjs'), folder, JSON.stringify(options)];
  const env = {PATH: process.env.PATH ?? '', HOME: folder};
  const child = execa(process.execPath, args, {env, extendEnv: false, reject: false, stderr: 'inherit'});
  const lines = createInterface({input: child.stdout})[Symbol.asyncIterator]();
  return {
    async run(turn) {
      child.stdin.write(`${JSON.stringify(turn)}\n`);
      const {value} = await lines.next();
      return value?.endsWith('}') ? JSON.parse(value) : undefined;
    },
    kill: () => child.kill('SIGKILL'),
    end() {
      child.stdin.end();
      return child;
    },
  };
}

/** The guardian of a killed host needs a moment. */
async function leftIn(folder: string): Promise<Found[]> {
  for (let tries = 0; tries < 100 && processesIn(folder).length > 0; tries++) await sleep(100);
  return processesIn(folder);
}
