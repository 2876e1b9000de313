const warmUpRounds = 2;

/**
 * Times each named function once a round and prints the spread.
 * The order rotates, so that a change in the machine's load falls on all alike.
 */
export async function compare(contenders, rounds) {
  if (!Number.isInteger(rounds) || rounds < 1) throw new RangeError('Give the rounds as a whole number, such as 30.');
  const lanes = Object.entries(contenders).map(([name, run]) => ({name, run, times: []}));
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const {run, times} of lanes.map((_, index) => lanes.at((index + round) % lanes.length))) {
      const start = performance.now();
      await run();
      if (round >= 0) times.push(performance.now() - start);
    }
  }
  console.log(`Milliseconds, over ${rounds} interleaved rounds`);
  console.table(Object.fromEntries(lanes.map(({name, times}) => [name, spreadOf(times)])));
}

function spreadOf(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const quantile = share => {
    const position = share * (sorted.length - 1);
    const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
    return Math.round(below + (above - below) * (position % 1));
  };
  return {median: quantile(0.5), min: quantile(0), p25: quantile(0.25), p75: quantile(0.75), max: quantile(1)};
}
