import { invalid } from "../../base/errors.ts";
import { asString, type Json } from "../../base/json.ts";
import type { Part, View } from "../../compaction/view.ts";
import { blocksOf, isThinking, MESSAGE_ROLES, viewBlock, viewCall, viewResult } from "../content.ts";
import { referencedTools } from "./deferred-tools.ts";
import { crossingViewer } from "./server-tools.ts";

function viewMessageBlock(block: Json, crossing: Part[]): Part[] {
  if (isThinking(block)) return [{ type: "reasoning", text: asString(block.thinking) }];
  if (block.type === "tool_use") return [...crossing, viewCall(block.id, block.name, block.input)];
  if (block.type === "tool_result") return viewResult(block.tool_use_id, block.content, block.is_error);
  return crossing.length > 0 ? crossing : viewBlock(block);
}

function isControl(block: Json): boolean {
  return (
    block.type === "tool_addition" || block.type === "tool_removal" || (block.type === "compaction" && !!block.content)
  );
}

export function viewMessage(message: Json): View {
  const role = MESSAGE_ROLES.get(message.role);
  if (!role) throw invalid("role must be user, assistant or system");
  const blocks = blocksOf(message.content);
  const crossing = crossingViewer(blocks);
  const parts = blocks.flatMap((block) => viewMessageBlock(block, role === "model" ? crossing(block) : []));
  if (message.output_config || blocks.some(isControl)) return { role: "control", parts };
  const onlyResults = blocks.length > 0 && blocks.every((block) => block.type === "tool_result");
  const loads = referencedTools(blocks);
  return { role: onlyResults ? "tool" : role, parts, ...(loads.length > 0 && { loads }) };
}
