// A long queue, a large answer, and many deadlines at once, each in a host of its own. `npm run bench strain [rounds]`
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import type {Outcome} from '../../src/index.js';
import {ROOT} from '../programs.js';
import {interleave, printSpread, printTarget} from './rig/interleave.js';
import type {Peaks} from './rig/memory.js';

type Timed = Outcome & {lateMs: number};

const rounds = Number(process.argv[2] ?? 3);

function strained<Result>(strain: string, count = 1): Result & Peaks {
  const stateDir = mkdtempSync(join(tmpdir(), 'bridge-bench-'));
  try {
    const args = [join(ROOT, 'fixtures/stress/host.mjs'), strain, stateDir, String(count)];
    return JSON.parse(execFileSync(process.execPath, args, {encoding: 'utf8', maxBuffer: 2 ** 26}));
  } finally {
    rmSync(stateDir, {recursive: true, force: true});
  }
}

function printMemory(samples: Record<string, Peaks[]>): void {
  printSpread('Peak resident memory of the host, MB', samples, each => each.hostMb);
  printSpread("Peak resident memory of the journal's process, MB", samples, each => each.journalMb);
}

const queue = (count: number) => (): Peaks & {eachMs: number} => {
  const result = strained<{healthy: number; tookMs: number}>('queue', count);
  assert.equal(result.healthy, count);
  return {...result, eachMs: result.tookMs / count};
};
const queues = await interleave({'200 queued': queue(200), '2,000 queued': queue(2000)}, rounds);
const costs = printSpread(`Milliseconds for each call, over ${rounds} interleaved rounds`, queues, each => each.eachMs);
printMemory(queues);
printTarget('a call among 2,000 / among 200', costs['2,000 queued'] / costs['200 queued'], {atMost: 1.3});

const large = await interleave({'30 MiB': () => strained<{stallMs: number}>('large-answer')}, rounds);
printSpread('Longest stall of the event loop, ms', large, each => each.stallMs);
printMemory(large);
printTarget('longest stall of any round, ms', Math.max(...large['30 MiB'].map(each => each.stallMs)), {below: 250});

const crowds = await interleave({'500 calls': () => strained<{outcomes: Timed[]}>('time-out-together', 500)}, rounds);
const latestOf = ({outcomes}: {outcomes: Timed[]}): number => Math.max(...outcomes.map(({lateMs}) => lateMs));
printSpread('Milliseconds past the bound, for the last call', crowds, latestOf);
printSpread(
  'Outcomes that were not yet stored by then',
  crowds,
  each => each.outcomes.filter(({warnings}) => warnings.length > 0).length,
);
printTarget('past the bound in any round, ms', Math.max(...crowds['500 calls'].map(latestOf)), {atMost: 250});
