import { LRUCache } from "lru-cache";
import { isRecent } from "../base/clock.ts";

/** What is not to be called for a while. Each isolate finds that out for itself, so that no request waits to be told. */
export class Cooldowns {
  readonly #entries = new LRUCache<string, { since: number; ms: number }>({ max: 1_000 });
  readonly #longestMs: number;

  /** No cooldown outlasts `longestMs`, since a wrong `Retry-After` must not keep a model out for days. */
  constructor(longestMs: number) {
    this.#longestMs = longestMs;
  }

  /** A longer cooldown that is under way stays. */
  start(key: string, seconds: number): void {
    if (seconds > this.secondsLeft(key))
      this.#entries.set(key, { since: Date.now(), ms: Math.min(seconds * 1000, this.#longestMs) });
  }

  secondsLeft(key: string): number {
    const { since = 0, ms = 0 } = this.#entries.get(key) ?? {};
    return isRecent(since, ms) ? Math.min(since + ms - Date.now(), ms) / 1000 : 0;
  }
}
