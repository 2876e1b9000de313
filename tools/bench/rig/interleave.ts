/**
 * Runs each named function once a round, and gives what each returned, by name.
 * The order changes with each round, so that the machine's load and a predecessor's traces fall on all alike.
 */
export async function interleave<Name extends string, Sample>(
  contenders: Record<Name, () => Sample>,
  rounds: number,
  warmUpRounds = 0,
): Promise<Record<Name, Awaited<Sample>[]>> {
  if (!Number.isInteger(rounds) || rounds < 1) throw new RangeError('Give the rounds as a whole number, such as 30.');
  const names = Object.keys(contenders) as Name[];
  const samples = mapValues(contenders, (): Awaited<Sample>[] => []);
  for (let round = -warmUpRounds; round < rounds; round++) {
    const order = names.map((_, index) => names.at((index + (round >> 1)) % names.length) as Name);
    for (const name of round % 2 ? order.reverse() : order) {
      const sample = await contenders[name]();
      if (round >= 0) samples[name].push(sample);
    }
  }
  return samples;
}

/** Times the contenders, prints their spread, and gives their medians. `rest(name)` follows each run, untimed. */
export async function compare<Name extends string>(
  contenders: Record<Name, () => unknown>,
  rounds: number,
  rest: (name: Name) => unknown = () => {},
): Promise<Record<Name, number>> {
  const timed = mapValues(contenders, (run, name) => async () => {
    const start = performance.now();
    await run();
    const ms = performance.now() - start;
    await rest(name);
    return ms;
  });
  return printSpread(`Milliseconds, over ${rounds} interleaved rounds`, await interleave(timed, rounds, 2));
}

/** Prints the spread of each list of samples, and gives the medians. */
export function printSpread<Name extends string, Sample>(
  title: string,
  samples: Record<Name, Sample[]>,
  pick: (sample: Sample) => number = Number,
): Record<Name, number> {
  const spreads = mapValues(samples, list => spreadOf(list.map(pick)));
  console.log(title);
  console.table(spreads);
  return mapValues(spreads, ({median}) => median);
}

const RELATIONS = {atMost: 'at most', below: 'below', atLeast: 'at least'};

/** A missed target is printed and fails nothing: a loaded machine misses any. */
export function printTarget(
  what: string,
  value: number,
  target: Partial<Record<keyof typeof RELATIONS, number>>,
): void {
  const [[kind, bound]] = Object.entries(target) as [[keyof typeof RELATIONS, number]];
  const isMet = {atMost: value <= bound, below: value < bound, atLeast: value >= bound}[kind];
  console.log(
    `${isMet ? 'met   ' : 'MISSED'} ${what}: ${value.toFixed(value < 10 ? 2 : 0)} (${RELATIONS[kind]} ${bound})`,
  );
}

function mapValues<Name extends string, From, To>(
  object: Record<Name, From>,
  change: (value: From, name: Name) => To,
): Record<Name, To> {
  const changed = (Object.keys(object) as Name[]).map(name => [name, change(object[name], name)]);
  return Object.fromEntries(changed);
}

function spreadOf(values: number[]): Record<'median' | 'min' | 'p25' | 'p75' | 'max', number> {
  const sorted = values.toSorted((a, b) => a - b);
  const quantile = (share: number): number => {
    const position = share * (sorted.length - 1);
    const [below = 0, above = 0] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
    const value = below + (above - below) * (position % 1);
    return Number(value.toFixed(value < 100 ? 1 : 0));
  };
  return {median: quantile(0.5), min: quantile(0), p25: quantile(0.25), p75: quantile(0.75), max: quantile(1)};
}
