const { FUZZ_SEED, FUZZ_TIMES = "1" } = process.env;

/** Settings for fast-check: fixed and quick, unless `make fuzz` asks for a longer run from another seed. */
export function seeded(seed: number, numRuns: number) {
  return { seed: FUZZ_SEED ? Number(FUZZ_SEED) : seed, numRuns: numRuns * Number(FUZZ_TIMES) };
}
