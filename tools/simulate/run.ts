// Runs numbered worlds in this process, and adds up what they show.
import {judge} from '../../src/request/allow.js';
import {type Finding, findingsOf, outcomeOf} from './checks.js';
import {Memory} from './journal.js';
import {COMMAND} from './protocols.js';
import {runWorld, type World} from './world.js';

export type Tally = {calls: number; counts: Record<string, number>; findings: (Finding & {world: number})[]};

export async function* worldsOf(seed: string, numbers: Iterable<number>): AsyncGenerator<[number, World]> {
  // It loads a package, which takes real time. Simulated time would not wait for that.
  await judge({command: COMMAND}, {cwd: '/', permissions: 'workspace-write', allow: [COMMAND]});
  const memory = new Memory();
  for (const number of numbers) yield [number, await runWorld(`${seed}/${number}`, memory)];
}

function addTo(tally: Tally, number: number, world: World): void {
  const count = (what: string): void => {
    tally.counts[what] = (tally.counts[what] ?? 0) + 1;
  };
  if (world.host.crashedAt !== undefined) count(`crash at ${world.facts.at(-1)?.[2].type}`);
  for (const caller of world.callers.filter(({seen}) => seen.acceptedAt !== undefined)) {
    const outcome = outcomeOf(caller, world);
    tally.calls++;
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
