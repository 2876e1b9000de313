import type {Tally} from '../run.js';
import {printFindings, tallyOf} from '../stories.js';
import {runTask} from './task.js';

/** Runs that many tasks: the numbers `first`, `first + step` and so on. Each is a world of its own. */
export async function simulateTasks(seed: string, tasks: number, first?: number, step?: number): Promise<Tally> {
  // It takes real time to load, and simulated time would not wait for that.
  await import('../../../src/workspace/copy-environment.js');
  return tallyOf({invariant: 'What lands is what passed', run: world => runTask(seed, world)}, tasks, first, step);
}

export async function showTask(seed: string, number: number): Promise<boolean> {
  await simulateTasks(seed, 0);
  const story = await runTask(seed, number);
  for (const {facts, outcome} of story.rows) {
    for (const fact of facts) console.log(`  ${JSON.stringify(fact)}`);
    console.log(`outcome ${JSON.stringify(outcome)}\n`);
  }
  return printFindings(story);
}
