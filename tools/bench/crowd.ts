// 200 calls at once: all start in one tick and, once all are running, end in one tick. `npm run bench crowd [rounds]`

import assert from 'node:assert/strict';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {monitorEventLoopDelay} from 'node:perf_hooks';
import {bridgeOf} from '../../src/bridge/bridge.js';
import {Host} from '../../src/bridge/host.js';
import type {Call, Provider} from '../../src/index.js';
import {createSystem} from '../../src/process/system.js';
import type {ProcessTable} from '../../src/process/table.js';
import {interleave, printSpread, printTarget} from './rig/interleave.js';

const CALLS = 200;
const rounds = Number(process.argv[2] ?? 5);
const stateDir = mkdtempSync(join(tmpdir(), 'bridge-bench-'));

// `cat` as the agent: 200 heavier programs would take the cores from the host, and that would be what is measured.
const echo: Provider = {
  name: 'echo',
  supports: ['steer'],
  command: () => ({bin: 'cat'}),
  connect: channel => ({
    start: () => channel.send({}),
    steer: text => channel.send({text}),
    receive({text}) {
      if (text === undefined) return channel.report({type: 'started'});
      channel.report({type: 'text', text: String(text)});
      channel.report({type: 'completed'});
    },
  }),
};

const hasStarted = (call: Call): Promise<void> =>
  new Promise(resolve => call.on('event', ({type}) => ['started', 'outcome'].includes(type) && resolve()));

async function crowd(
  end: (call: Call) => void,
  expected: string,
): Promise<{ms: number; scans: number; stallMs: number}> {
  const native = createSystem().platform.table as ProcessTable;
  // All the reads of one scan share one `interest`.
  const scans = new Set();
  const read: typeof native.read = (pids, interest) => {
    if (interest) scans.add(interest);
    return native.read(pids, interest);
  };
  const bridge = bridgeOf(new Host({providers: [echo], stateDir}, {table: {...native, read}}));
  const delay = monitorEventLoopDelay({resolution: 1});
  delay.enable();
  // The monitor misses a stall that comes before its first tick.
  await new Promise(resolve => setTimeout(resolve, 10));
  const start = performance.now();
  const calls = Array.from({length: CALLS}, () => bridge.start({provider: 'echo', prompt: 'hi'}));
  await Promise.all(calls.map(hasStarted));
  for (const call of calls) end(call);
  const outcomes = await Promise.all(calls.map(call => call.outcome));
  const ms = performance.now() - start;
  await new Promise(resolve => setTimeout(resolve, 10));
  delay.disable();
  await bridge.close();
  for (const {turn, process, warnings} of outcomes)
    assert.deepEqual({turn, range: process.range, warnings}, {turn: expected, range: 'empty', warnings: []});
  return {ms, scans: scans.size, stallMs: delay.max / 1e6};
}

try {
  const endings = {
    completed: () => crowd(call => call.steer('done'), 'completed'),
    cancelled: () => crowd(call => call.cancel(), 'cancelled'),
  };
  const samples = await interleave(endings, rounds);
  printSpread(
    `Milliseconds until all ${CALLS} have settled, over ${rounds} interleaved rounds`,
    samples,
    each => each.ms,
  );
  printSpread(`Scans of the process table, for ${2 * CALLS} requests or more`, samples, each => each.scans);
  printSpread('Longest stall of the event loop, ms', samples, each => each.stallMs);
  const stalls = Object.values(samples).flatMap(list => list.map(each => each.stallMs));
  console.log(`met    all ${stalls.length * CALLS} calls settled, each with an empty range`);
  printTarget('longest stall of any round, ms', Math.max(...stalls), {below: 100});
} finally {
  rmSync(stateDir, {recursive: true, force: true});
}
