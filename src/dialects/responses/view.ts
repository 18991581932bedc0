import { invalid } from "../../base/errors.ts";
import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Part, ResultPart, View } from "../../compaction/view.ts";
import { MESSAGE_ROLES, otherPart, viewCall, viewContent, viewResult } from "../content.ts";
import { isCompaction } from "../openai.ts";

const CONTROL_TYPES: ReadonlySet<string> = new Set([
  "additional_tools",
  "configuration_update",
  "current_time_reminder",
  "mcp_list_tools",
  "reasoning_deadline",
  "tool_search_output",
]);

function viewMessage(item: Json): View {
  if (typeof item.role !== "string") throw invalid("an item needs a type or a role");
  const role = MESSAGE_ROLES.get(item.role);
  return role ? { role, parts: viewContent(item.content) } : { role: "tool", parts: [otherPart(item)] };
}

function joinTexts(blocks: unknown): string {
  return asObjects(blocks)
    .map((block) => asString(block.text ?? block.encrypted_content))
    .join("\n");
}

/** The empty result that ties an item to the call that it answers. */
function answers(id: unknown): Part[] {
  return id ? viewResult(id, "") : [];
}

function viewOutput(item: Json, type: string): View {
  const [result, ...media] = viewResult(
    item.call_id ?? item.id,
    item.output ?? item.result,
    item.status === "failed" || undefined,
  );
  const own = result as ResultPart;
  const name = item.call_id ? "" : asString(item.name);
  if (name) return { role: "tool", unasked: name, parts: [{ type: "other", label: name, text: own.text }, ...media] };
  const takesText = type === "function_call_output" || type === "custom_tool_call_output";
  return { role: "tool", parts: [takesText ? own : { ...own, isStructured: true }, ...media] };
}

export function viewItem(item: Json): View {
  const type = item.type ?? "message";
  if (typeof type !== "string") throw invalid("type must be a string");
  if (type === "message") return viewMessage(item);
  if (isCompaction(item)) return { role: "control", parts: [] };
  if (CONTROL_TYPES.has(type)) return { role: "control", parts: [otherPart(item), ...answers(item.call_id)] };
  if (type === "reasoning") {
    return { role: "model", parts: [{ type: "reasoning", text: joinTexts(item.content) || joinTexts(item.summary) }] };
  }
  // A sub-agent's task. It is the request being worked on, though no person typed it.
  if (type === "agent_message") {
    const text = typeof item.content === "string" ? item.content : joinTexts(item.content);
    return { role: "user", parts: [{ type: "injected", text }] };
  }
  if (type.endsWith("_output")) return viewOutput(item, type);
  if (type === "mcp_approval_request") return { role: "model", parts: [viewCall(item.id, item.name, item.arguments)] };
  if (item.call_id) {
    const input = item.arguments ?? item.input ?? item.action ?? item.operation ?? item.code;
    return { role: "model", parts: [viewCall(item.call_id, item.name ?? type, input)] };
  }
  // Hosted tools run within a reply. An item that is unknown here stays with the step before it.
  return {
    role: type.endsWith("_call") ? "model" : "tool",
    parts: [otherPart(item), ...answers(item.approval_request_id)],
  };
}
