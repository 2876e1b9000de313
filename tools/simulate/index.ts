// `npm run simulate -- [--calls N | --tasks N | --waits N | --sessions N] [--seed S] [--parallel N] [--world N]`. See docs/measurements.md.

import {execFile} from 'node:child_process';
import {availableParallelism} from 'node:os';
import {dirname} from 'node:path';
import {parseArgs, promisify} from 'node:util';
import {findGit} from '../../src/workspace/find-git.js';
import {findingsOf, outcomeOf} from './checks.js';
import {simulate, type Tally, worldOf} from './run.js';
import {showSession, simulateSessions} from './sessions/index.js';
import {showTask, simulateTasks} from './tasks/index.js';
import {showWaits, simulateWaits} from './waits/index.js';

const MOST_WORLDS = 50;

const {values} = parseArgs({
  options: {
    calls: {type: 'string', default: '20000'},
    tasks: {type: 'string'},
    waits: {type: 'string'},
    sessions: {type: 'string'},
    seed: {type: 'string', default: '1'},
    parallel: {type: 'string', default: String(availableParallelism())},
    world: {type: 'string'},
    /** Which of the parallel processes this is. */
    part: {type: 'string'},
  },
});

function whole(flag: keyof typeof values, least: number): number {
  const value = Number(values[flag]);
  if (Number.isInteger(value) && value >= least) return value;
  console.error(`Give --${flag} as a whole number, at least ${least}.`);
  process.exit(2);
}

const {seed} = values;
const KINDS = {
  tasks: [simulateTasks, showTask],
  waits: [simulateWaits, showWaits],
  sessions: [simulateSessions, showSession],
  calls: [simulate, showWorld],
} as const;
const kind = (['tasks', 'waits', 'sessions'] as const).find(each => values[each] !== undefined) ?? 'calls';
const [calls, parallel] = [whole(kind, 1), whole('parallel', 1)];
const [run, show] = KINDS[kind];

async function showWorld(seed: string, number: number): Promise<boolean> {
  const world = await worldOf(seed, number);
  console.log(JSON.stringify({...world.plan, calls: undefined}));
  for (const caller of world.callers) {
    const {plan, id, seen} = caller;
    console.log(`\n${JSON.stringify(plan)}`);
    for (const [at, of, {at: _own, ...fact}] of world.facts)
      if (of === id) console.log(`  ${at} ${JSON.stringify(fact)}`);
    console.log(`  agents ${JSON.stringify(seen.agents)}\n  outcome ${JSON.stringify(outcomeOf(caller, world))}`);
  }
  const findings = findingsOf(world);
  console.log('\nFindings:', findings);
  return findings.length === 0;
}

async function runInParts(): Promise<boolean> {
  const began = Date.now();
  const runPart = async (part: number): Promise<Tally> => {
    // Most of what a world makes dies with it, and is cheap to drop while it is young.
    const args = ['--max-semi-space-size=64', ...process.argv.slice(1), `--part=${part}`];
    // Each call reads the whole environment for secrets.
    const env = {PATH: dirname(findGit() ?? ''), HOME: process.env.HOME};
    return JSON.parse((await promisify(execFile)(process.execPath, args, {maxBuffer: 2 ** 28, env})).stdout);
  };
  const tallies = await Promise.all(Array.from({length: parallel}, (_, part) => runPart(part)));
  const counts: Tally['counts'] = {};
  for (const [what, count] of tallies.flatMap(tally => Object.entries(tally.counts)).sort())
    counts[what] = (counts[what] ?? 0) + count;
  console.table(counts);
  const findings = tallies.flatMap(tally => tally.findings);
  // One fault often shows in every call of its world, and must not crowd out the other worlds.
  const firsts = findings.filter(({world}, index) => world !== findings[index - 1]?.world);
  for (const {world, call = 'host', invariant, what} of firsts.slice(0, MOST_WORLDS))
    console.log(
      `${kind === 'calls' ? '' : `--${kind} 1 `}--seed ${seed} --world ${world}: ${call}: ${invariant}: ${what}`,
    );
  const made = tallies.reduce((sum, tally) => sum + tally.calls, 0);
  console.log(`${made} ${kind} in ${Math.round((Date.now() - began) / 1000)} s, ${findings.length} findings`);
  return findings.length === 0;
}

if (values.part !== undefined)
  console.log(JSON.stringify(await run(seed, calls / parallel, whole('part', 0), parallel)));
else if (!(await (values.world === undefined ? runInParts() : show(seed, whole('world', 0))))) process.exitCode = 1;
