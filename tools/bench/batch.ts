// Thousands of tasks in one detached batch, which wait out a usage limit and are then cancelled. `npm run bench batch`
import assert from 'node:assert/strict';
import {mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {execaSync} from 'execa';
import {processesWith, textOf} from '../machine.js';
import {CLI, ROOT} from '../programs.js';
import {printTarget} from './rig/interleave.js';

const IDLE_MS = 10_000;
const TICK_MS = 10;

type Figures = Record<'recordMs' | 'cancelMs' | 'waitingMb' | 'pausedCpuMs', number>;

const sumOf = (pids: number[], figureOf: (pid: number) => number): number =>
  pids.reduce((sum, pid) => sum + figureOf(pid), 0);
const residentMb = (pid: number): number =>
  (Number(/^VmRSS:\s*(\d+)/m.exec(textOf(`/proc/${pid}/status`))?.[1]) * 1024) / 1e6;

function cpuMs(pid: number): number {
  const fields = textOf(`/proc/${pid}/stat`).replace(/.*\) /s, '').split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

async function measure(count: number): Promise<Figures> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'bridge-bench-')));
  const cli = (...words: string[]): {stdout: string; durationMs: number} =>
    execaSync(process.execPath, [CLI, ...words], {
      cwd: home,
      env: {PATH: process.env.PATH, HOME: home},
      extendEnv: false,
      input: '',
      maxBuffer: 2 ** 28,
    });
  const agents = {codex: {bin: process.execPath, args: [join(ROOT, 'fixtures/tasks/agent.mjs'), home, 'codex']}};
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(home, '.config/subagent-bridge/config.json'), JSON.stringify({agents}));
  writeFileSync(
    join(home, 'codex.json'),
    JSON.stringify([`echo ${Math.round(Date.now() / 1000) + 3600} >&2; exit 75`]),
  );
  writeFileSync(join(home, 'turns.jsonl'), '');
  writeFileSync(
    join(home, 'list'),
    Array.from({length: count}, (_, number) => `Mend the fault number ${number}, and test that.\n`).join(''),
  );

  const recordMs = cli('run', 'codex', '--each', 'list', '--detach', '--name', 'night').durationMs;
  while (!cli('list', 'night', '--json').stdout.includes('pausedUntil')) await sleep(100);
  // V8 collects garbage some seconds after a program has gone quiet.
  await sleep(3 * IDLE_MS);
  const pids = processesWith(`HOME=${home}`).map(({pid}) => pid);
  const [waitingMb, before] = [sumOf(pids, residentMb), sumOf(pids, cpuMs)];
  await sleep(IDLE_MS);
  const pausedCpuMs = sumOf(pids, cpuMs) - before;
  const cancelled = cli('cancel', 'night', '--json');
  assert.equal(JSON.parse(cancelled.stdout).filter(({turn}: {turn: string}) => turn === 'cancelled').length, count);
  while (processesWith(`HOME=${home}`).length > 0) await sleep(100);
  rmSync(home, {recursive: true});
  return {
    recordMs: Math.round(recordMs),
    cancelMs: Math.round(cancelled.durationMs),
    waitingMb: Math.round(waitingMb),
    pausedCpuMs,
  };
}

const [few, many] = [await measure(1000), await measure(10_000)];
console.table({'1,000 tasks': few, '10,000 tasks': many});
printTarget('time to record, ten times the tasks', many.recordMs / few.recordMs, {atMost: 10});
printTarget('time to cancel, ten times the tasks', many.cancelMs / few.cancelMs, {atMost: 10});
printTarget('MB of the worker, its journal and its guardian', many.waitingMb, {below: 200});
printTarget(`ms of processor time in ${IDLE_MS / 1000} s of a pause`, many.pausedCpuMs, {atMost: TICK_MS});
