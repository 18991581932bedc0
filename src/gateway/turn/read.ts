// Step 1: reads a request into all that the rest of its way needs. It stores nothing, so a refusal changes nothing.

import type { Buffer } from "node:buffer";
import * as z from "zod";
import { DIGEST_LENGTH } from "../../base/digest.ts";
import { check, Fault, invalid } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { type Sender, senderOf } from "../../clients/sender.ts";
import { folds, type Limits, limitsFor } from "../../compaction/decide/limits.ts";
import type { Asked, CompactionParams, Dialect } from "../../dialects/dialect.ts";
import { Body } from "../../items/body.ts";
import { clientByTools } from "../../items/client.ts";
import { type Item, inWording, parseItem, type Scope } from "../../items/item.ts";
import { itemFromJson } from "../../items/read-items.ts";
import { Shedder } from "../../items/shed.ts";
import { type Ask, askIn } from "../../items/summary/in-text.ts";
import { readPortion, readTranscript, type Transcript } from "../../items/transcript.ts";
import { traitsOf } from "../../providers/index.ts";
import { knownWindow, windowOf } from "../../providers/models.ts";
import { type Route, routeFor } from "../../providers/route.ts";
import { readStoredState, type StoredState, statelessFields } from "../../responses/read.ts";
import type { Caller } from "../../tenants/types.ts";
import { requireUnderCap } from "../../tenants/usage/caps.ts";
import { type Access, accessTo } from "../../threads/access.ts";
import { ownKeyIn, threadKey } from "../../threads/ids.ts";
import { OwnerIndex } from "../../threads/owner-index.ts";
import type { Context } from "../context.ts";
import { readBytes, tooLarge } from "./read-bytes.ts";

const fieldsSchema = z.object({ model: z.string().min(1).max(200), stream: z.boolean().nullish() });

/** `turn` is an ordinary request. The others have routes of their own. */
type Purpose = "turn" | "compact" | "count";

export interface ModelRequest extends Context {
  sender: Sender;
  body: Body;
  transcript: Transcript;
  /** Where it goes, and the changes to its fields on the way. */
  target: Route & { window: number | undefined; stream: boolean; changes: Json };
  /** `enabled` is false where that is left to the client and the provider. `asked` wants a summary item, and no reply. */
  compaction: { enabled: boolean; limits: Limits; params: CompactionParams; asked: Asked | undefined };
  /** In a dialect that keeps state on the server. */
  stored: StoredState | undefined;
  /** Its thread. A lone request, with nothing to fold and nothing to know it by, has its owner's index instead. */
  access: Access;
}

function refuseMisplaced({ dialect }: Scope, { items }: Body): void {
  const index = items.findIndex(({ facts }) => facts.role === "checkpoint" || facts.special === "trigger");
  const param = `${dialect.field}[${index}]`;
  if (items[index]?.facts.role === "checkpoint") throw invalid(`${param}: unknown item type`, param);
  if (index >= 0 && index < items.length - 1)
    throw invalid(`${param}: compaction_trigger must be the last item`, param);
}

/** Takes a request for compaction off the end of the items. System entries may follow it. */
function takeAsk(scope: Scope, items: Item[], headers: Headers, purpose: Purpose): { items: Item[]; asked?: Ask } {
  const index = items.findLastIndex(({ facts }) => facts.role !== "system" && facts.role !== "control");
  const last = items[index];
  const mayAsk = last && (last.facts.role === "user" || (last.facts.role === "tool" && !last.facts.results.length));
  const asked = mayAsk ? askIn(scope.dialect, parseItem(last), headers) : undefined;
  if (!asked || (purpose !== "turn" && asked.asText)) return { items };
  return { items: items.toSpliced(index, 1, ...(asked.rest ? [itemFromJson(scope, asked.rest)] : [])), asked };
}

function threadKeyOf(
  caller: Caller,
  sender: Sender,
  { history, outline }: Transcript,
  stored?: StoredState,
): string | undefined {
  // All of a conversation stays in its own thread, so that deleting it leaves nothing.
  if (sender.thread && !stored?.thread?.isConversations) return threadKey(caller, sender.thread);
  const returned = history[outline.head]?.facts.checkpoint;
  const known = stored?.thread?.key ?? (returned && ownKeyIn(caller, returned.id));
  if (known || outline.head === history.length) return known;
  return threadKey(caller, outline.digests.slice(0, (outline.head + 1) * DIGEST_LENGTH));
}

/** `bytes` are the body, where its reading has begun. Until the key has been checked, no upstream is asked anything. */
type Ahead = { bytes?: Promise<Buffer>; isUnchecked?: boolean };

export async function readRequest(
  context: Context,
  dialect: Dialect,
  purpose: Purpose,
  { bytes, isUnchecked }: Ahead = {},
): Promise<ModelRequest> {
  const { caller, http, log, memory } = context;
  const { tenant, policy, owner } = caller;
  const plain = { dialect, salt: tenant.dataKeys.salt };
  const shedder = new Shedder(plain);
  const body = new Body(plain, await (bytes ?? readBytes(context, (some) => shedder.shed(some))));
  const field = (name: string): unknown => body.get(name);
  const sender = senderOf(http.headers, body);
  const scope = { ...plain, client: sender.client ?? clientByTools(dialect, body) };
  body.items = shedder.asSent(scope.client ? body.items.map((item) => inWording(scope, item)) : body.items);
  const fields = check(fieldsSchema, { model: field("model"), stream: field("stream") });
  refuseMisplaced(scope, body);
  dialect.refuse?.(field);
  // Looking a reference up keeps its item for longer.
  if (isUnchecked && body.items.some(({ facts }) => facts.special === "reference")) throw new Fault("key_unchecked");

  const auxiliary = policy.mode === "on" && sender.task ? policy.auxiliary?.[sender.task] : undefined;
  const { model, upstream } = routeFor(tenant.upstreams, http.headers, fields.model, auxiliary);
  const enabled = folds(policy, model);
  // What was shed may be missing only where a checkpoint takes its place.
  if (shedder.hasShed && !(enabled && policy.retention_days > 0)) throw tooLarge();
  const params = enabled ? dialect.compactionParams(field) : { changes: {} };
  const sizeOf = ({ thread }: StoredState): number => body.bytes.length + (thread?.bytes ?? 0);
  const readState = (): Promise<StoredState> => readStoredState(caller, scope, body, context.socket);
  const stored = dialect.keepsState ? await memory.load(readState, sizeOf) : undefined;
  const sent = stored?.items ?? body.items;
  if (!sent.length && !body.size(dialect.field) && !body.size("prompt"))
    throw invalid(`${dialect.field} is required`, dialect.field);
  const { items, asked = params.now ? ({} as Ask) : undefined } = enabled
    ? takeAsk(scope, sent, http.headers, purpose)
    : { items: sent };
  const whole = await readTranscript(scope, tenant.dataKeys, items, body.fixed, sender.borrowsItem);
  const transcript = asked?.from === undefined ? whole : await readPortion(tenant.dataKeys, whole, asked.from);

  const key = threadKeyOf(caller, sender, whole, stored);
  const own = { ...accessTo(tenant, key ?? threadKey(caller), owner, sender.thread), client: scope.client?.name };
  const lasts = key || asked || purpose === "compact" || (purpose === "turn" && stored?.store);
  const access = lasts
    ? { ...own, seen: key === stored?.thread?.key ? stored?.thread?.seen : undefined }
    : new OwnerIndex(own).access;
  Object.assign(log, { thread: access.key, model });
  if (purpose !== "count") requireUnderCap(caller);

  const window = await (isUnchecked ? knownWindow : windowOf)(policy, upstream, model);
  const stateless = stored && statelessFields(stored, purpose === "turn", traitsOf(upstream, model).reasons);
  const target = {
    model,
    upstream,
    window,
    stream: !!fields.stream,
    changes: { ...params.changes, ...stateless, model },
  };
  const compaction = { enabled, limits: limitsFor(policy, model, window, params.threshold?.tokens), params, asked };
  return { ...context, sender, body, transcript, target, compaction, stored, access };
}
