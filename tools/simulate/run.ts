// Runs numbered worlds in this process, and adds up what they show.
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {judge} from '../../src/request/allow.js';
import {type Finding, findingsOf, outcomeOf} from './checks.js';
import {Memory} from './journal.js';
import {COMMAND} from './protocols.js';
import {runWorld, type World} from './world.js';

export type Tally = {calls: number; counts: Record<string, number>; findings: (Finding & {world: number})[]};

export async function* worldsOf(seed: string, numbers: Iterable<number>): AsyncGenerator<[number, World]> {
  // It loads a package, which takes real time. Simulated time would not wait for that.
  await judge({command: COMMAND}, {cwd: '/', permissions: 'workspace-write', allow: [COMMAND]});
  await import('../../src/workspace/copy-environment.js');
  const memory = new Memory();
  const repository = mkdtempSync(join(tmpdir(), 'simulated-'));
  try {
    writeFileSync(join(repository, '.git'), 'gitdir: nowhere');
    for (const number of numbers) yield [number, await runWorld(seed, number, {memory, repository})];
  } finally {
    rmSync(repository, {recursive: true});
  }
}

export async function worldOf(seed: string, number: number): Promise<World> {
  for await (const [, world] of worldsOf(seed, [number])) return world;
  throw new Error('No world was run.');
}

function addTo(tally: Tally, number: number, world: World): void {
  const count = (what: string): void => {
    tally.counts[what] = (tally.counts[what] ?? 0) + 1;
  };
  const crashedAfter = world.plan.crash && world.facts[world.plan.crash.atFact - 1];
  if (crashedAfter) count(`crash at ${crashedAfter[2].type}`);
  for (const caller of world.callers.filter(({seen}) => seen.acceptedAt !== undefined)) {
    const outcome = outcomeOf(caller, world);
    tally.calls++;
    if (world.plan.detached) count('with a worker');
    if (outcome?.changes?.files.length) count('with changes');
    if (outcome?.check) count('with a check');
    if (outcome?.provider.endsWith('fallback')) count('with a fallback');
    count(outcome ? (outcome.error?.code ?? 'ok') : 'crashed before its record');
  }
  tally.findings.push(...findingsOf(world).map(finding => ({...finding, world: number})));
}

/** Runs the worlds `first`, `first + step` and so on, until they have made that many calls. */
export async function simulate(seed: string, calls: number, first = 0, step = 1): Promise<Tally> {
  const tally: Tally = {calls: 0, counts: {}, findings: []};
  function* numbers(): Iterable<number> {
    for (let number = first; tally.calls < calls; number += step) yield number;
  }
  for await (const [number, world] of worldsOf(seed, numbers())) addTo(tally, number, world);
  return tally;
}
