/** fast-check's settings for one property. To search further, change the seed or the factor here. */
export const runs = (numRuns: number) => ({ seed: 1, numRuns: numRuns * 1 });
