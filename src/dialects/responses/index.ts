import { asCount, asObject } from "../../base/json.ts";
import type { Dialect } from "../dialect.ts";
import { openaiCompactionParams, openaiError, unpackCompaction } from "../openai.ts";
import { amend, amendEvents, isOpening } from "./amend.ts";
import { answer } from "./answer.ts";
import { joinUpdates } from "./settings.ts";
import { viewItem } from "./view.ts";

export const responses: Dialect = {
  name: "responses",
  path: "/responses",
  field: "input",
  view: viewItem,
  userMessage: (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] }),
  joinControls: joinUpdates,
  unpack: unpackCompaction,
  asks: (item) => item.type === "compaction_trigger",
  keepsState: true,
  counting: { path: "/input_tokens", reply: (input_tokens) => ({ object: "response.input_tokens", input_tokens }) },
  compactionParams: openaiCompactionParams,
  usage(usage) {
    const details = asObject(usage.input_tokens_details);
    return {
      input: asCount(usage.input_tokens),
      cached: asCount(details.cached_tokens),
      cacheWrite: asCount(details.cache_write_tokens),
      output: asCount(usage.output_tokens),
    };
  },
  error: openaiError,
  offersItem: true,
  amend,
  amendEvents,
  announced: (event) => (isOpening(event) ? { id: asObject(event.response).id } : undefined),
  answer,
};
