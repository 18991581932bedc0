import { asObjects } from "../../base/json.ts";
import { viewTokens } from "../../compaction/tokens.ts";
import type { Part, Role } from "../../compaction/view.ts";
import type { Recording } from "../logs/recording.ts";
import { systemParts, viewsOf } from "../logs/views.ts";
import { countTokens } from "./count.ts";

const KINDS = [
  "instructions",
  "tools",
  "project_rules",
  "client_context",
  "user",
  "assistant",
  "reasoning",
  "tool_calls",
  "tool_results",
  "images",
  "other",
] as const;

type Kind = (typeof KINDS)[number];

export interface Share {
  tokens: number;
  count: number;
}

export interface Breakdown {
  total: number;
  /** By item, without the request's own fields. */
  items: number[];
  kinds: Record<Kind, Share>;
  /** Largest first. */
  results_by_tool: ({ tool: string } & Share)[];
  largest: { item: number; kind: Kind; tool?: string; tokens: number }[];
}

const RULES =
  /^\s*(?:# AGENTS\.md instructions|<(?:user|project)_instructions>)|^# claudeMd|^Contents of .{1,300}(?:CLAUDE|AGENTS)(?:\.local)?\.md/m;

function kindOf(role: Role, part: Part): Kind {
  switch (part.type) {
    case "text":
    case "injected":
      if (role === "model") return "assistant";
      if (role === "user" && part.type === "text") return "user";
      if (RULES.test(part.text.slice(0, 2_000))) return "project_rules";
      return role === "system" ? "instructions" : "client_context";
    case "call":
      return "tool_calls";
    case "result":
      return "tool_results";
    case "reasoning":
      return "reasoning";
    case "media":
      return "images";
    case "other":
      return /tool/.test(part.label) && role === "control" ? "tools" : "other";
  }
}

function tokensOf(part: Part): number {
  if (part.type === "call") return countTokens(part.name) + countTokens(part.input);
  if (part.type !== "media") return countTokens(part.text);
  return viewTokens({ role: "user", parts: [part] }) - viewTokens({ role: "user", parts: [] });
}

function plus(share: Share | undefined, tokens: number): Share {
  return { tokens: (share?.tokens ?? 0) + tokens, count: (share?.count ?? 0) + 1 };
}

/** Where the tokens of the request that the client would send next go. */
export function breakdown(recording: Recording): Breakdown {
  const kinds = Object.fromEntries(KINDS.map((kind) => [kind, { tokens: 0, count: 0 }])) as Breakdown["kinds"];
  const byTool = new Map<string, Share>();
  const names = new Map<string, string>();
  const perItem: number[] = [];
  const parts: Breakdown["largest"] = [];
  const add = (kind: Kind, tokens: number): void => {
    kinds[kind] = plus(kinds[kind], tokens);
  };

  const { request } = recording;
  for (const part of systemParts(recording)) {
    add(kindOf("system", part), tokensOf(part));
  }
  for (const tool of asObjects(request.tools ?? request.functions)) add("tools", countTokens(JSON.stringify(tool)));
  for (const [at, view] of viewsOf(recording, recording.current).entries()) {
    for (const part of view.parts) {
      const [kind, tokens] = [kindOf(view.role, part), tokensOf(part)];
      if (part.type === "call") names.set(part.id, part.name);
      const tool = part.type === "result" ? (names.get(part.id) ?? "unknown") : undefined;
      if (tool !== undefined) byTool.set(tool, plus(byTool.get(tool), tokens));
      add(kind, tokens);
      perItem[at] = (perItem[at] ?? 0) + tokens;
      parts.push({ item: at + 1, kind, tool: part.type === "call" ? part.name : tool, tokens });
    }
  }
  const largestFirst = (a: { tokens: number }, b: { tokens: number }): number => b.tokens - a.tokens;
  return {
    total: Object.values(kinds).reduce((sum, share) => sum + share.tokens, 0),
    items: perItem,
    kinds,
    results_by_tool: [...byTool].map(([tool, share]) => ({ tool, ...share })).sort(largestFirst),
    largest: parts.sort(largestFirst).slice(0, 5),
  };
}
