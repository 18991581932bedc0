import type { Client } from "../client.ts";
import { injected, notices } from "./notices.ts";
import { results } from "./results.ts";
import { tools } from "./tools.ts";
import { qwenView } from "./view.ts";

/** Qwen Code names no thread unless its settings add a header. */
export const qwenCode: Client = {
  name: "qwen",
  title: "Qwen Code",
  recognises: (headers) => !!headers.get("user-agent")?.startsWith("QwenCode/"),
  injected,
  notices,
  tools,
  results,
  view: qwenView,
};
