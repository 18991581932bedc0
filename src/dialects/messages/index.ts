import { Refusal } from "../../base/errors.ts";
import { asCount } from "../../base/json.ts";
import type { Dialect } from "../dialect.ts";
import { amend, amendEvents } from "./amend.ts";
import { answer, messagesError } from "./answer.ts";
import { unpackBlock } from "./block.ts";
import { spareResults } from "./clearing.ts";
import { messagesCompactionParams } from "./compaction-params.ts";
import { loadTools } from "./deferred-tools.ts";
import { repair } from "./repair.ts";
import { viewMessage } from "./view.ts";

export const messages: Dialect = {
  name: "messages",
  path: "/messages",
  field: "messages",
  view: viewMessage,
  userMessage: (text) => ({ role: "user", content: [{ type: "text", text }] }),
  repair,
  keepTools: ({ loaded, carrying }, field) => ({ ...loadTools(loaded, field), ...spareResults(carrying, field) }),
  unpack: unpackBlock,
  refuse(field) {
    const message = "Server-held Messages threads are not supported. Send the whole history.";
    if (field("thread")) throw new Refusal(400, "thread_unsupported_request", message);
  },
  counting: { path: "/count_tokens", reply: (input_tokens) => ({ input_tokens }) },
  compactionParams: messagesCompactionParams,
  usage(usage) {
    const cached = asCount(usage.cache_read_input_tokens);
    const cacheWrite = asCount(usage.cache_creation_input_tokens);
    const input = asCount(usage.input_tokens) + cached + cacheWrite;
    return { input, cached, cacheWrite, output: asCount(usage.output_tokens) };
  },
  error: messagesError,
  offersItem: false,
  amend,
  amendEvents,
  announced: (event) => (event.type === "ping" ? {} : undefined),
  answer,
};
