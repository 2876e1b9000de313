// A million deltas while other processes follow the call. `npm run bench followers [rounds]`
import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {interleave, printSpread, printTarget} from './rig/interleave.js';
import type {Peaks} from './rig/memory.js';

const rounds = Number(process.argv[2] ?? 5);
const host = join(import.meta.dirname, 'rig/followed-host.js');
const flood = (readers: number, idlers: number) => (): Peaks & {perSecond: number} =>
  JSON.parse(execFileSync(process.execPath, [host, '1000000', String(readers), String(idlers)], {encoding: 'utf8'}));

const samples = await interleave({none: flood(0, 0), ten: flood(10, 0), 'one that does not read': flood(0, 1)}, rounds);
const rates = printSpread(
  `Frames a second, by followers, over ${rounds} interleaved rounds`,
  samples,
  each => each.perSecond,
);
const peaks = printSpread(
  "Peak memory of the host and its journal's process, MB",
  samples,
  each => each.hostMb + each.journalMb,
);
printTarget('time with ten followers / with none', rates.none / rates.ten, {atMost: 1.1});
printTarget('memory with one that does not read / with none', peaks['one that does not read'] / peaks.none, {
  atMost: 1.05,
});
