import type { Services, Summarized } from "../../compaction/checkpoint/compact.ts";

/**
 * Services whose waiting ends when `signal` aborts, by throwing its reason. A summary that is under way is paid for all
 * the same, so it goes to `late`.
 */
export function cancellable(
  services: Services,
  signal: AbortSignal,
  late: (summarized: Summarized) => Promise<void>,
): Services {
  function unlessAborted<T>(work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      work().then(resolve, reject);
    });
  }
  return {
    ...services,
    before: (job) => unlessAborted(() => services.before(job)),
    summarize: (draft, brief) =>
      unlessAborted(async () => {
        const summarized = await services.summarize(draft, brief);
        if (summarized && signal.aborted) await late(summarized);
        return summarized;
      }),
  };
}
