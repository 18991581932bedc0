/** By nearest rank, so the 99th percentile of fewer than 100 samples is the largest. */
export function percentile(samples: number[], share: number) {
  return samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1] ?? Number.NaN;
}

export const median = (samples: number[]) => percentile(samples, 0.5);
export const sum = (samples: number[]) => samples.reduce((all, each) => all + each, 0);

let state = 1;

/** Seeded, so that two runs of the same command send the same threads. */
export function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}

export function shuffled<T>(values: T[]) {
  const keyed = values.map((value) => ({ value, key: random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ value }) => value);
}
