import { matches } from "../base/patterns.ts";

export interface Upstream {
  name: string;
  /** A base URL such as `https://host/v1`, without a trailing slash. */
  url: string;
  key?: string;
  /** Patterns of the models that it serves. Default: all. */
  models?: string[];
  /** Requests carry the caller's own credential. Summaries use `key` alone. */
  pass_credential?: boolean;
}

export function upstreamFor(upstreams: Upstream[], model: string): Upstream | undefined {
  return upstreams.find(({ models }) => !models || models.some((pattern) => matches(pattern, model)));
}
