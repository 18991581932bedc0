import type { Json } from "../../base/json.ts";
import type { Conversation, Page } from "./conversation.ts";

/** `json` is a JSON array of items, or for `update` the metadata. */
export type ConversationCall =
  | { verb: "create"; conversation: string; json: string }
  | { verb: "add" | "update"; json: string }
  | { verb: "get" | "delete" }
  | { verb: "list"; page: Page }
  | { verb: "item" | "remove"; item: string };

/** Undefined when the item that the call names is not there. */
export function callConversation(
  conversation: Conversation,
  id: string,
  call: ConversationCall,
): Json | Json[] | undefined {
  if (call.verb === "list") return conversation.list(call.page);
  if (call.verb === "item") return conversation.item(call.item);
  if (call.verb === "remove" && !conversation.remove(call.item)) return undefined;
  if (call.verb === "create") conversation.put(JSON.parse(call.conversation) as Json);
  if (call.verb === "update") conversation.put({ ...conversation.get(id), metadata: JSON.parse(call.json) });
  const added = call.verb === "create" || call.verb === "add" ? conversation.add(JSON.parse(call.json) as Json[]) : [];
  return call.verb === "add" ? added : conversation.get(id);
}
