// One request of a client, checked from end to end.

import { isDeepStrictEqual } from "node:util";
import { requestBody } from "../../support/threads.ts";
import { countTokens } from "../../support/upstream/prompt.ts";
import type { Turn } from "../actions.ts";
import { checkItems } from "./folding.ts";
import {
  type Client,
  extended,
  type History,
  type Item,
  marksIn,
  promptOf,
  type Served,
  withInput,
} from "./history.ts";
import type { Place } from "./homes.ts";
import { inheritPins } from "./pins.ts";
import { platform } from "./platform.ts";
import { brief, checkCache, must } from "./promises.ts";
import { type Attempt, EXCHANGE_HEADER } from "./provider.ts";
import { type Reply, readReply } from "./replies.ts";
import { checkHanded, isKeptBelowCeiling } from "./retention.ts";
import { checkRetries } from "./retries.ts";
import { checkConversation, type Start, startOf, storedFields, stores } from "./stored.ts";
import type { World } from "./world.ts";

/** More than a head, a checkpoint and the largest step take, which no fold can shrink. */
const UNFOLDABLE_TOKENS = 3_500;
/** The fields that ask the gateway for something, and so do not go upstream as they are. */
const GATEWAY_FIELDS = [
  "messages",
  "input",
  "context_management",
  "store",
  "include",
  "previous_response_id",
  "conversation",
];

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

function turnBody(client: Client, { wire }: History, start: Start, stream: boolean) {
  if (stores(client)) return bodyOf(client, wire.slice(start.held?.length), { stream, ...storedFields(client, start) });
  const wish = client.dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }];
  return bodyOf(client, wire, { stream, ...(client.style === "threshold" && { context_management: wish }) });
}

/** A broken stream gives what had arrived. */
async function readAll(response: Response) {
  let text = "";
  const decoder = new TextDecoder();
  try {
    for await (const chunk of response.body ?? []) text += decoder.decode(chunk, { stream: true });
    return { response, text, broken: false };
  } catch {
    return { response, text, broken: true };
  }
}

type Received = Awaited<ReturnType<typeof readAll>>;

const otherFields = (body: any) => Object.entries(body).filter(([name]) => !GATEWAY_FIELDS.includes(name));
const storageIsOut = () => platform.outage === "reads" || platform.outage === "writes";

/** A request on its way, and what it is checked against. */
interface Sending {
  client: Client;
  place: Place;
  history: History;
  raw: string;
  /** Storage may have failed under it. */
  degraded: boolean;
}

async function checkUpstream(world: World, { client, place, history, raw, degraded }: Sending, { seen }: Attempt) {
  must("portable", seen.items.length > 0, `the provider refused the request: ${seen.rejection}`);
  const folding = checkItems(history, seen.items);
  const others = otherFields(seen.body);
  must("transparent", isDeepStrictEqual(others, otherFields(JSON.parse(raw))), () => `the fields are ${brief(others)}`);
  const untouched = !folding && !history.packed && !world.rebound && ["plain", "codex"].includes(client.style);
  must("transparent", !untouched || seen.raw === raw, "with no checkpoint, the body's bytes were changed");
  const isNew = !!folding && (await world.checkCheckpoint(place, history, folding));
  /** It was made in this very request, and only the client can keep it. */
  const handed = isNew && !world.keepsText && folding.id !== history.packed?.at(-1)?.checkpoint;
  if (handed) checkHanded(world, client, history, folding, degraded);
  const isOver = seen.tokens >= 2 * world.trigger + UNFOLDABLE_TOKENS && isKeptBelowCeiling(world, client, history);
  must("kept", !isOver, `${seen.tokens} tokens went upstream, past the ceiling`);
  return { checkpoint: folding?.id ?? null, handed, summarized: !folding?.text.includes("ledger-only checkpoint") };
}

/** The history after a reply, as a client keeps it that does `use` with a summary item. */
function withReply(client: Client, history: History, reply: Reply, use: Turn["item"]): History {
  const items = reply.items.map((json, index): Item => ({ json, kind: "reply", starts: index === 0 }));
  const next = { ...extended(history, items), calls: reply.calls };
  if (use === "ignore") return next;
  const [first] = reply.items;
  const packed =
    client.dialect === "messages"
      ? [{ ...first, content: [reply.summary, ...first.content] }]
      : [reply.summary, ...reply.items];
  return {
    ...next,
    wire: [...{ append: history.wire, replace: promptOf(history), "replace all": [] }[use], ...packed],
  };
}

/** Notes what the gateway has stored of a turn, and checks that it says so truly. */
async function noteStored(world: World, { client, place, degraded }: Sending, next: History, reply: Reply) {
  const home = world.homeOf(place);
  home.responses.push(reply.id);
  home.outputs.push(...reply.items.map(({ id }) => id));
  if (storageIsOut() || home.isDeleted) must("kept", !reply.store, "a response that cannot be stored says that it is");
  else must("kept", reply.store || degraded, "a response was not stored");
  if (!reply.store) return world.count("replies not stored");
  next.stored = { id: client.style === "stored" ? reply.id : (place.thread as string), length: next.wire.length, home };
  if (client.style === "stored") return;
  if (!degraded) await checkConversation(world, place, next);
  home.tip = next.stored;
}

/** Checks what the client got against the provider's last answer. Undefined when that was no whole reply. */
function checkReply(client: Client, turn: Turn, last: Attempt, checkpoint: string | null, got: Received) {
  const { response, text, broken } = got;
  const outcome = `HTTP ${response.status} ${brief(text)}`;
  // Where the upstream's connection fails before any of the reply has gone out, the gateway has to speak for it.
  if (last.status === undefined || (turn.upstream === "broken" && !turn.stream && last.status === 200)) {
    return void must("transparent", response.status === 502, `a failed upstream connection gave ${outcome}`);
  }
  must("transparent", response.status === last.status, `the upstream's ${last.status} became ${outcome}`);
  const named = response.headers.get("x-foldgate-checkpoint");
  must("transparent", named === checkpoint, `the reply names ${named}, and the upstream saw ${checkpoint}`);
  const [reply, original] = [text, last.text].map((each) => readReply(client.dialect, each));
  const arrived = isDeepStrictEqual(reply?.items, original?.items);
  must("transparent", arrived, () => `the reply ${brief(original?.items)} became ${brief(reply?.items ?? text)}`);
  const amended = stores(client) || client.style === "codex" || reply?.summary || (checkpoint && !reply);
  must("transparent", amended || broken || text === last.text, "the reply's bytes were changed");
  return reply;
}

interface Around {
  /** An object may be evicted under this request. */
  evicts?: boolean;
  /** Happens while the provider has the request. */
  during?: (place: Place) => Promise<unknown>;
}

export async function takeTurn(world: World, client: Client, turn: Turn, { evicts, during }: Around = {}) {
  const history = withInput(client.dialect, client.history, turn);
  client.history = history;
  const start = await startOf(world, client, history);
  must("kept", start || world.shaken, "a conversation cannot be opened");
  if (!start) return world.count("503s");
  const { place } = start;
  const home = world.homeOf(place);
  world.sending(place, history);
  inheritPins(world, place, history, !world.shaken && world.policy.mode === "on");
  const raw = JSON.stringify(turnBody(client, history, start, !!turn.stream), null, turn.pretty && 2);
  const { id, attempts } = world.provider.expect(turn, during && (() => during(place)));
  const headers = { ...headersOf(client), [EXCHANGE_HEADER]: id };
  const got = await readAll(await world.owners[client.owner].post(client.dialect, raw, headers));
  const { response } = got;
  const degraded = storageIsOut() || !!evicts || (stores(client) && turn.upstream === "evict");
  const sending = { client, place, history, raw, degraded };
  const last = attempts.at(-1);
  world.count("requests");
  world.last = { sent: history.wire, upstream: last?.seen.items ?? [] };
  const answered = last?.status === 200 && turn.upstream !== "only an error";
  const whole = answered && readReply(client.dialect, last.text);
  if (answered) world.usage.requests.add(!!whole && !world.shaken);
  for (const each of marksIn(whole || [])) home.marks.add(each);

  if (degraded && response.status === 503 && !answered) {
    const small = countTokens(history.truth.map(({ json }) => json)) < world.policy.trigger_tokens;
    must("kept", response.headers.has("retry-after"), "a 503 has no Retry-After");
    must("kept", !small || stores(client) || last, "a storage failure stopped a request below the ceiling");
    return world.count("503s");
  }
  const unsent = `the request did not go upstream: HTTP ${response.status} ${brief(got.text)}`;
  must(history.packed ? "portable" : "kept", last, unsent);
  const retries = checkRetries(attempts, response);
  if (attempts.some(({ seen }) => seen.rejection?.includes("bound to a different"))) world.rebound = true;
  const checked = [];
  for (const attempt of attempts) checked.push(await checkUpstream(world, sending, attempt));
  const { checkpoint, summarized } = checked[checked.length - 1];
  const handed = checked.some((each) => each.handed);
  must("valid", !last.seen.rejection, `the provider refused the request: ${last.seen.rejection}`);
  const givesUp = handed && summarized && last.status === undefined && !retries.includes("connection");
  must("kept", !givesUp, "a connection that was reset after a fold in the request was not tried again");
  for (const cause of retries) world.count(`retries for ${cause}`);

  const asIs = degraded || world.policy.mode !== "on";
  const earlier = history.served?.home === home ? history.served.checkpoints : [];
  const checkpoints = checkpoint && checkpoint !== earlier.at(-1) ? [...earlier, checkpoint] : earlier;
  const served: Served = { items: last.seen.items, checkpoint, checkpoints, home };
  if (!asIs) checkCache(history, served, world.rebound);
  /** A fold for a refusal with no reason may serve this request only. */
  const isOnTrial = retries.includes("unexplained") && retries.includes("overflow");
  // A checkpoint that only the client can keep lasts only if the client takes it.
  const sent = { ...history, served: asIs || handed || isOnTrial ? undefined : served };
  if (client.history === history) client.history = sent;

  const reply = checkReply(client, turn, last, checkpoint, got);
  if (!reply) {
    // A turn that failed has added nothing to a conversation.
    if (!answered && !degraded) home.tip = start.held;
    return world.count("upstream faults");
  }
  const { summary } = reply;
  must("kept", summary || !handed, "a checkpoint that only the client can keep was not handed to it");
  const content = summary && `${summary.content ?? ""}\n${summary.encrypted_content}`.trim();
  if (summary) await world.checkItem(place, history, content);
  const use = !summary ? "ignore" : stores(client) ? "append" : turn.item;
  const next = withReply(client, sent, reply, use);
  if (use !== "ignore") {
    // It starts a new branch, which neither a parent nor an ignored item has a part in.
    const packed = world.packing(place, history, checkpoint ?? undefined);
    Object.assign(next, { packed, forkedAt: undefined, ignoredIn: undefined });
    if (!asIs) next.served = served;
    world.count("items sent back");
  } else if (handed && !world.shaken) next.ignoredIn = home;
  if (stores(client)) await noteStored(world, sending, next, reply);
  if (!turn.lost) client.history = next;
}
