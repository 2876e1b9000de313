// The loop over worlds of the simulations in which each world judges itself.
import type {Tally} from './run.js';

export type Story = {troubles: string[]; counts: string[]};

type Worlds = {
  invariant: string;
  run(world: number): Promise<Story>;
  /** How much of the wanted number a world stands for, if not one. */
  sizeOf?(story: Story): number;
};

/** Runs the worlds `first`, `first + step` and so on, until they have made the `wanted` number. */
export async function tallyOf({invariant, run, sizeOf}: Worlds, wanted: number, first = 0, step = 1): Promise<Tally> {
  const tally: Tally = {calls: 0, counts: {}, findings: []};
  for (let world = first; tally.calls < wanted; world += step) {
    const story = await run(world);
    tally.calls += sizeOf?.(story) ?? 1;
    for (const what of story.counts) tally.counts[what] = (tally.counts[what] ?? 0) + 1;
    tally.findings.push(...story.troubles.map(what => ({world, invariant, what})));
  }
  return tally;
}

/** Gives whether there are none. */
export function printFindings({troubles}: Story): boolean {
  console.log('Findings:', troubles);
  return troubles.length === 0;
}
