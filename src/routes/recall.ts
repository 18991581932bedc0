import { check, invalid } from "../base/errors.ts";
import { tryParse } from "../base/json.ts";
import type { Context } from "../gateway/context.ts";
import { readBytes } from "../gateway/turn/read-bytes.ts";
import { recallFor, recallSchema } from "../threads/recall/recall.ts";

export async function handleRecall(context: Context): Promise<Response> {
  const body = tryParse(new TextDecoder().decode(await readBytes(context)));
  if (body === undefined) throw invalid("The body is not JSON.");
  return Response.json(await recallFor(context.caller, check(recallSchema, body)));
}
