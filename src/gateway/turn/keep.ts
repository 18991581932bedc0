// Leaves a socket what it needs in order to continue a request whose response is not stored.
import type { Json } from "../../base/json.ts";
import type { Dialect } from "../../dialects/dialect.ts";
import { arrayOf } from "../../items/item.ts";
import type { ArchivePlace } from "../../responses/kept.ts";
import { History } from "../../threads/history/history.ts";
import type { Context } from "../context.ts";
import { type ModelRequest, readRequest } from "./read.ts";
import type { ThreadClient } from "./thread-client.ts";

function placeOf({ access, transcript, memory }: ModelRequest, thread: ThreadClient): ArchivePlace | undefined {
  if (!access.listed || thread.facts.holder !== "gateway") return undefined;
  return {
    access,
    tip: new History(thread.planRequest.outline).tip,
    lead: arrayOf(transcript.lead),
    replaced: thread.replacedItems(transcript),
    recorded: memory.released,
  };
}

/** Comes after the plan, which settles how the thread knows the history. A warm-up has no `thread`. */
export function keepForSocket(request: ModelRequest, thread?: ThreadClient): void {
  const { socket, stored, transcript, access } = request;
  if (!socket || (thread && (stored?.store || stored?.conversation))) return;
  const about = { key: access.listed ? access.key : undefined, isConversations: !!stored?.thread?.isConversations };
  socket.next.keepRequest(transcript.lead.concat(transcript.history), about, thread && placeOf(request, thread));
}

/** Checks and keeps a request that wants no output. No upstream is called, and nothing is stored. */
export async function handleWarmUp(
  context: Context,
  dialect: Dialect,
  write: (model: string) => Json,
): Promise<Response> {
  const request = await readRequest(context, dialect, "count");
  keepForSocket(request);
  return Response.json(write(request.target.model));
}
