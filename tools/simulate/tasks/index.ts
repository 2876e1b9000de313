import type {Tally} from '../run.js';
import {runTask} from './task.js';

/** Runs that many tasks: the numbers `first`, `first + step` and so on. Each is a world of its own. */
export async function simulateTasks(seed: string, tasks: number, first = 0, step = 1): Promise<Tally> {
  // It takes real time to load, and simulated time would not wait for that.
  await import('../../../src/workspace/copy-environment.js');
  const tally: Tally = {calls: 0, counts: {}, findings: []};
  for (let world = first; tally.calls < tasks; world += step, tally.calls++) {
    const {troubles, counts} = await runTask(seed, world);
    for (const what of counts) tally.counts[what] = (tally.counts[what] ?? 0) + 1;
    tally.findings.push(...troubles.map(what => ({world, call: 'task', invariant: 'What lands is what passed', what})));
  }
  return tally;
}

export async function showTask(seed: string, number: number): Promise<boolean> {
  await simulateTasks(seed, 0);
  const {rows, troubles} = await runTask(seed, number);
  for (const {facts, outcome} of rows) {
    for (const fact of facts) console.log(`  ${JSON.stringify(fact)}`);
    console.log(`outcome ${JSON.stringify(outcome)}\n`);
  }
  console.log('Findings:', troubles);
  return troubles.length === 0;
}
