/** The same cases on every run. `FUZZ_SEED` draws others, and `FUZZ_TIMES` multiplies their number. */
export function cases(count: number) {
  return {seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: count * Number(process.env.FUZZ_TIMES ?? 1)};
}

export const FUZZ_TIMEOUT = {timeout: 60_000 * Number(process.env.FUZZ_TIMES ?? 1)};
