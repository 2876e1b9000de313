/**
 * Runs each named function once a round, and gives what each returned, by name.
 * The order changes with each round, so that the machine's load and a predecessor's traces fall on all alike.
 */
export async function interleave(contenders, rounds, warmUpRounds = 0) {
  if (!Number.isInteger(rounds) || rounds < 1) throw new RangeError('Give the rounds as a whole number, such as 30.');
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map(name => [name, []]));
  for (let round = -warmUpRounds; round < rounds; round++) {
    const order = names.map((_, index) => names.at((index + (round >> 1)) % names.length));
    for (const name of round % 2 ? order.reverse() : order) {
      const sample = await contenders[name]();
      if (round >= 0) samples[name].push(sample);
    }
  }
  return samples;
}

/** Times the contenders, prints their spread, and gives their medians. `rest(name)` follows each run, untimed. */
export async function compare(contenders, rounds, rest = () => {}) {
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
export function printSpread(title, samples, pick = sample => sample) {
  const spreads = mapValues(samples, list => spreadOf(list.map(pick)));
  console.log(title);
  console.table(spreads);
  return mapValues(spreads, ({median}) => median);
}

/** A missed target is printed and fails nothing: a loaded machine misses any. */
export function printTarget(what, value, {atMost, below, atLeast}) {
  const isMet = value <= atMost || value < below || value >= atLeast;
  const [relation, bound] = Object.entries({'at most': atMost, below, 'at least': atLeast}).find(([, each]) => each);
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${value.toFixed(value < 10 ? 2 : 0)} (${relation} ${bound})`);
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

function spreadOf(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const quantile = share => {
    const position = share * (sorted.length - 1);
    const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
    const value = below + (above - below) * (position % 1);
    return Number(value.toFixed(value < 100 ? 1 : 0));
  };
  return {median: quantile(0.5), min: quantile(0), p25: quantile(0.25), p75: quantile(0.75), max: quantile(1)};
}
