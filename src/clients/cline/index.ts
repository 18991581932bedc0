import type { Client } from "../client.ts";
import { addedAt, INJECTED, NOTICES } from "./notices.ts";
import { CLEARED, REFUSED } from "./results.ts";
import { TOOLS } from "./tools.ts";
import { clineView, HEADING } from "./view.ts";

/** The releases that have the model write its calls as XML. The tools of later ones have other names, and no table. */
export const cline: Client = {
  name: "cline",
  title: "Cline",
  recognises: (headers) => !!headers.get("user-agent")?.startsWith("Cline/"),
  injected: INJECTED,
  notices: NOTICES,
  tools: TOOLS,
  results: { heading: HEADING, addedAt, refused: REFUSED, cleared: CLEARED },
  view: clineView,
};
