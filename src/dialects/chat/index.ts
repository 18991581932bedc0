import { asCount, asObject } from "../../base/json.ts";
import type { Dialect } from "../dialect.ts";
import { openaiCompactionParams, openaiError, unpackCompaction } from "../openai.ts";
import { amend, amendEvents, isOpening } from "./amend.ts";
import { viewMessage } from "./view.ts";

export const chat: Dialect = {
  name: "chat",
  path: "/chat/completions",
  field: "messages",
  view: viewMessage,
  userMessage: (text) => ({ role: "user", content: text }),
  unpack: unpackCompaction,
  compactionParams: openaiCompactionParams,
  usage(usage) {
    const details = asObject(usage.prompt_tokens_details);
    return {
      input: asCount(usage.prompt_tokens),
      cached: asCount(details.cached_tokens ?? usage.prompt_cache_hit_tokens),
      cacheWrite: asCount(details.cache_write_tokens),
      output: asCount(usage.completion_tokens),
    };
  },
  error: openaiError,
  offersItem: true,
  amend,
  amendEvents,
  announced: (chunk) => (isOpening(chunk) ? {} : undefined),
};
