// A million deltas through the Codex provider and the journal. `npm run bench stream [rounds]`
import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {interleave, printSpread, printTarget} from './rig/interleave.js';
import type {Peaks} from './rig/memory.js';

const rounds = Number(process.argv[2] ?? 3);
const stateDir = mkdtempSync(join(tmpdir(), 'bridge-bench-'));
const host = join(import.meta.dirname, 'rig/flood-host.js');
const flood = (deltas: number, listener: string) => (): Peaks & {perSecond: number} =>
  JSON.parse(execFileSync(process.execPath, [host, String(deltas), listener, stateDir], {encoding: 'utf8'}));

try {
  const millions = {
    'fast listener': flood(1e6, 'fast'),
    'slow listener': flood(1e6, 'slow'),
    'no listener': flood(1e6, 'absent'),
  };
  const samples = await interleave({...millions, 'no listener, a quarter': flood(250_000, 'absent')}, rounds);
  const rates = printSpread(`Frames a second, over ${rounds} interleaved rounds`, samples, each => each.perSecond);
  printSpread('Peak resident memory of the host, MB', samples, each => each.hostMb);
  printSpread("Peak resident memory of the journal's process, MB", samples, each => each.journalMb);
  const peaks = Object.values(samples).flatMap(list => list.map(each => each.hostMb + each.journalMb));
  const slowest = Math.min(...(Object.keys(millions) as (keyof typeof millions)[]).map(name => rates[name]));
  printTarget('frames a second, slowest median', slowest, {atLeast: 200_000});
  printTarget('highest peak of both together, MB', Math.max(...peaks), {below: 150});
  const growth = rates['no listener, a quarter'] / rates['no listener'];
  printTarget('time for a frame, a million / a quarter', growth, {atMost: 1.1});
} finally {
  rmSync(stateDir, {recursive: true, force: true});
}
