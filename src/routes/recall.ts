import { check, invalid } from "../base/errors.ts";
import { tryParse } from "../base/json.ts";
import { readBytes } from "../gateway/read-bytes.ts";
import type { Caller } from "../tenants/types.ts";
import { recallFor, recallSchema } from "../threads/recall.ts";

export async function handleRecall(request: Request, caller: Caller): Promise<Response> {
  const body = tryParse(new TextDecoder().decode(await readBytes(request)));
  if (body === undefined) throw invalid("The body is not JSON.");
  return Response.json(await recallFor(caller, check(recallSchema, body)));
}
