// Tools that the provider runs itself. Beside a client's tool, or at a pause, the result is in a later reply than the call.
import { asObject, asString, type Json } from "../../base/json.ts";
import type { Part } from "../../compaction/view.ts";
import { blocksOf, viewCall, viewResult, withBlocks } from "../content.ts";
import type { Editor, Viewed } from "../dialect.ts";

const RESULT_SUFFIX = "_tool_result";
/** Where a result's type does not give its tool's name. */
const TOOL_NAMES = new Map([["tool_search", "tool_search_tool_regex"]]);

function isServerCall(block: Json): boolean {
  return block.type === "server_tool_use" || block.type === "mcp_tool_use";
}

export function isServerResult(block: Json | undefined): boolean {
  return asString(block?.type).endsWith(RESULT_SUFFIX);
}

/** The server call that a block needs before it: the one that it answers, or the running code that made it. */
function callNeededBy(block: Json): string {
  return asString(isServerResult(block) ? block.tool_use_id : asObject(block.caller).tool_id);
}

/** Views those blocks of one message whose other half is in another. They tie the two as a client's call and result do. */
export function crossingViewer(blocks: Json[]): (block: Json) => Part[] {
  const called = new Set(blocks.filter(isServerCall).map((block) => block.id));
  const answered = new Set(blocks.filter(isServerResult).map((block) => block.tool_use_id));
  return (block) => {
    if (isServerCall(block) && !answered.has(block.id)) return [viewCall(block.id, block.name, block.input)];
    const id = callNeededBy(block);
    if (!id || called.has(id)) return [];
    if (isServerResult(block)) return viewResult(id, block, block.is_error);
    if (block.type !== "tool_use" || answered.has(id)) return [];
    called.add(id);
    // Code that calls a client's tool once more has come back without output, and is waited for again.
    return [{ type: "result", id, text: "", failed: false }, viewCall(id, "code_execution", {})];
  };
}

/** Stands for a call that was folded, so that what it returned stays a tool's output and its citations hold. */
function standInCall(id: string, needing: Json): Json {
  const tool = isServerResult(needing) ? asString(needing.type).slice(0, -RESULT_SUFFIX.length) : "code_execution";
  if (tool === "mcp") return { type: "mcp_tool_use", id, name: "folded", server_name: "folded", input: {} };
  return { type: "server_tool_use", id, name: TOOL_NAMES.get(tool) ?? tool, input: {} };
}

/** Each of `ids` gets its call before the first block that needs it. */
function withCalls(message: Json, ids: string[]): Json {
  const missing = new Set(ids);
  const content = blocksOf(message.content).flatMap((block) => {
    const id = callNeededBy(block);
    return id && missing.delete(id) ? [standInCall(id, block), block] : [block];
  });
  return { ...message, content };
}

function withoutCalls(message: Json, ids: Set<string>): Json | undefined {
  const blocks = blocksOf(message.content)
    .filter((block) => !(isServerCall(block) && ids.has(asString(block.id))))
    .map((block) => (ids.has(callNeededBy(block)) ? { ...block, caller: undefined } : block));
  return withBlocks(message, blocks);
}

/** Gives each result a call before it, and takes out each call that a user's message has left unanswered for good. */
export function pairServerTools<Item extends Viewed>(items: Item[], editor: Editor<Item>): Item[] {
  const open = new Set<string>();
  const lastUser = items.findLastIndex(({ facts }) => facts.role === "user");
  const abandoned = new Set<string>();
  const paired = items.map((item, index) => {
    const { role, calls, results } = item.facts;
    const orphans: string[] = [];
    for (const id of results) {
      if (!open.delete(id) && role !== "user" && role !== "tool") orphans.push(id);
      abandoned.delete(id);
    }
    for (const id of calls) {
      open.add(id);
      if (index < lastUser) abandoned.add(id);
    }
    return orphans.length > 0 ? editor.write(withCalls(editor.read(item), orphans)) : item;
  });
  if (abandoned.size === 0) return paired;
  return paired.flatMap((item) => {
    if (!item.facts.calls.some((id) => abandoned.has(id))) return [item];
    const message = withoutCalls(editor.read(item), abandoned);
    return message ? [editor.write(message)] : [];
  });
}
