// One request of a client, checked from end to end.
import { isDeepStrictEqual } from "node:util";
import { requestBody } from "../../support/threads.ts";
import { countTokens } from "../../support/upstream/prompt.ts";
import type { Turn } from "../actions.ts";
import { type Client, extended, type History, type Item, promptOf, type Served, withInput } from "./history.ts";
import { platform } from "./platform.ts";
import { brief, checkCache, checkItems, must } from "./promises.ts";
import { type Attempt, EXCHANGE_HEADER } from "./provider.ts";
import { type Reply, readReply } from "./replies.ts";
import type { World } from "./world.ts";

/** More than a head, a checkpoint and the largest step take, which no fold can shrink. */
const UNFOLDABLE_TOKENS = 3_500;
/** The fields that ask the gateway for something, and so do not go upstream as they are. */
const GATEWAY_FIELDS = ["messages", "input", "context_management", "store", "include", "previous_response_id"];

export function headersOf({ thread, parent, style }: Client): Record<string, string> {
  return {
    ...(thread && { "x-foldgate-thread": thread }),
    ...(parent && { "x-foldgate-parent-thread": parent }),
    ...(style === "codex" && { originator: "codex_cli_rs" }),
  };
}

export function bodyOf({ dialect }: Client, items: any[], fields: object) {
  const own = { [dialect === "responses" ? "input" : "messages"]: items, unknown_field: { kept: [1, null] } };
  const usage = dialect === "chat" && { stream_options: { include_usage: true } };
  return requestBody(dialect, [], { ...own, ...usage, ...fields });
}

function turnBody(world: World, client: Client, { wire, stored }: History, stream: boolean) {
  if (client.style === "stored") {
    const held = stored?.era === world.era ? stored : undefined;
    return bodyOf(client, wire.slice(held?.length), { stream, store: true, previous_response_id: held?.id });
  }
  const wish = client.dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }];
  return bodyOf(client, wire, { stream, ...(client.style === "threshold" && { context_management: wish }) });
}

/** A broken stream gives what had arrived. */
async function readAll(response: Response) {
  let text = "";
  const decoder = new TextDecoder();
  try {
    for await (const chunk of response.body ?? []) text += decoder.decode(chunk, { stream: true });
    return { text, broken: false };
  } catch {
    return { text, broken: true };
  }
}

const otherFields = (body: any) => Object.entries(body).filter(([name]) => !GATEWAY_FIELDS.includes(name));
const storageIsOut = () => platform.outage === "reads" || platform.outage === "writes";

async function checkUpstream(world: World, client: Client, history: History, raw: string, { seen }: Attempt) {
  must("portable", seen.items.length > 0, `the provider refused the request: ${seen.rejection}`);
  const folding = checkItems(history.truth, seen.items);
  const others = otherFields(seen.body);
  must("transparent", isDeepStrictEqual(others, otherFields(JSON.parse(raw))), () => `the fields are ${brief(others)}`);
  const untouched = !folding && !history.packed && !world.rebound && ["plain", "codex"].includes(client.style);
  must("transparent", !untouched || seen.raw === raw, "with no checkpoint, the body's bytes were changed");
  if (folding) await world.checkCheckpoint(client, history, folding);
  const limit = 2 * world.trigger + UNFOLDABLE_TOKENS;
  must(
    "kept",
    world.policy.mode !== "on" || seen.tokens < limit,
    `${seen.tokens} tokens went upstream, past the ceiling`,
  );
  return folding?.id ?? null;
}

/** The history after a reply, as a client keeps it that does `turn.item` with a summary item. */
function withReply(world: World, client: Client, history: History, reply: Reply, turn: Turn): History {
  const items = reply.items.map((json, index): Item => ({ json, kind: "reply", starts: index === 0 }));
  const use = reply.summary ? (client.style === "stored" ? "append" : turn.item) : "ignore";
  const next = { ...extended(history, items), calls: reply.calls };
  if (use !== "ignore") {
    const [first] = reply.items;
    const packed =
      client.dialect === "messages"
        ? [{ ...first, content: [reply.summary, ...first.content] }]
        : [reply.summary, ...reply.items];
    next.wire = [...{ append: history.wire, replace: promptOf(history), "replace all": [] }[use], ...packed];
    next.packed = world.packing(client, history);
    world.count("items sent back");
  }
  if (client.style === "stored") next.stored = { id: reply.id, length: next.wire.length, era: world.era };
  return next;
}

/** `disturbed` says that an object may be evicted under this request. */
export async function takeTurn(world: World, client: Client, turn: Turn, disturbed = false) {
  const { dialect, style } = client;
  const history = withInput(dialect, client.history, turn);
  client.history = history;
  const raw = JSON.stringify(turnBody(world, client, history, !!turn.stream), null, turn.pretty && 2);
  const { id, attempts } = world.provider.expect(turn);
  const response = await world.owners[client.owner].post(dialect, raw, { ...headersOf(client), [EXCHANGE_HEADER]: id });
  const { text, broken } = await readAll(response);
  const outcome = `HTTP ${response.status} ${brief(text)}`;
  const degraded = storageIsOut() || disturbed;
  const last = attempts.at(-1);
  world.count("requests");
  world.last = { sent: history.wire, upstream: last?.seen.items ?? [] };

  if (degraded && response.status === 503) {
    const small = countTokens(history.truth.map(({ json }) => json)) < world.policy.trigger_tokens;
    must("kept", response.headers.has("retry-after"), "a 503 has no Retry-After");
    must("kept", !small || style === "stored" || last, "a storage failure stopped a request below the ceiling");
    return world.count("503s");
  }
  must(history.packed ? "portable" : "kept", last, `the request did not go upstream: ${outcome}`);
  must("kept", attempts.length <= 2, `the request went upstream ${attempts.length} times`);
  const refusals = attempts.map(({ seen }) => seen.rejection ?? "");
  if (refusals.some((refusal) => refusal.includes("bound to a different"))) world.rebound = true;
  let checkpoint: string | null = null;
  for (const attempt of attempts) checkpoint = await checkUpstream(world, client, history, raw, attempt);
  must("valid", !last.seen.rejection, `the provider refused the request: ${last.seen.rejection}`);
  if (attempts.length > 1) world.count("second attempts");

  const asIs = degraded || world.policy.mode !== "on";
  const earlier = history.served?.era === world.era ? history.served.checkpoints : [];
  const checkpoints = checkpoint && checkpoint !== earlier.at(-1) ? [...earlier, checkpoint] : earlier;
  const served: Served = { items: last.seen.items, checkpoint, checkpoints, era: world.era };
  if (!asIs) checkCache(history, served, world.rebound);
  const sent = { ...history, served: asIs ? undefined : served };
  if (client.history === history) client.history = sent;

  // Where the upstream's connection fails before any of the reply has gone out, the gateway has to speak for it.
  if (last.status === undefined || (turn.upstream === "broken" && !turn.stream && last.status === 200)) {
    return must("transparent", response.status === 502, `a failed upstream connection gave ${outcome}`);
  }
  must("transparent", response.status === last.status, `the upstream's ${last.status} became ${outcome}`);
  const named = response.headers.get("x-foldgate-checkpoint");
  must("transparent", named === checkpoint, `the reply names ${named}, and the upstream saw ${checkpoint}`);
  const [reply, original] = [text, last.text].map((each) => readReply(dialect, each));
  if (!reply && degraded && style === "stored") return;
  const arrived = isDeepStrictEqual(reply?.items, original?.items);
  must("transparent", arrived, () => `the reply ${brief(original?.items)} became ${brief(reply?.items ?? text)}`);
  const amended = style === "stored" || style === "codex" || reply?.summary || (checkpoint && !reply);
  must("transparent", amended || broken || text === last.text, "the reply's bytes were changed");
  if (!reply) return world.count("upstream faults");
  const { summary } = reply;
  if (summary) await world.checkItem(client, history, `${summary.content ?? ""}\n${summary.encrypted_content}`.trim());
  if (!turn.lost) client.history = withReply(world, client, sent, reply, turn);
}
