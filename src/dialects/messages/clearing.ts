// Anthropic clears the oldest tool results of a request that asks for it, and a checkpoint's carrier is the oldest of all.
import { asObject, asObjects, asString, type Json, strings } from "../../base/json.ts";

/** The change to a request's `context_management` by which the results of these tools are not cleared. */
export function spareResults(names: string[], field: (name: string) => unknown): Json {
  const management = asObject(field("context_management"));
  const edits = asObjects(management.edits);
  const clears = ({ type }: Json): boolean => asString(type).startsWith("clear_tool_uses");
  if (names.length === 0 || !edits.some(clears)) return {};
  const sparing = (edit: Json): Json => ({
    ...edit,
    exclude_tools: [...new Set([...strings(edit.exclude_tools), ...names])],
  });
  return { context_management: { ...management, edits: edits.map((edit) => (clears(edit) ? sparing(edit) : edit)) } };
}
