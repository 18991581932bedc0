// Which dialects the upstream speaks, and which clients that leaves out. The gateway translates none into another.
import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Connectable } from "../../clients/client.ts";
import { CONNECTABLE } from "../../clients/index.ts";
import { DIALECT_NAMES, type DialectName } from "../../dialects/dialect.ts";
import { DIALECTS } from "../../dialects/index.ts";
import { PROVIDERS } from "../../providers/index.ts";
import { upstreamFor } from "../../providers/upstream.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { summaryModels } from "../admin/upstreams.ts";
import { ask, type Check, type Patient, type ProbeReply, skipped, verdict } from "./patient.ts";

const TRIGGER = 1_000;
const OPENAI_COMPACTION = [{ type: "compaction", compact_threshold: TRIGGER }];
const MESSAGES_COMPACTION = {
  edits: [{ type: "compact_20260112", trigger: { type: "input_tokens", value: TRIGGER } }],
};
/** What a request needs, and the `context_management` that lowers its trigger. */
const REQUESTS: Record<DialectName, { fields: Json; compaction: unknown }> = {
  responses: { fields: { store: false }, compaction: OPENAI_COMPACTION },
  chat: { fields: {}, compaction: OPENAI_COMPACTION },
  messages: { fields: { max_tokens: 64 }, compaction: MESSAGES_COMPACTION },
};
const QUESTION = { role: "user", content: "Say OK, and nothing else." };
/** How servers refuse a route that they lack, or that a model lacks. */
const UNSPOKEN = [400, 404, 405, 422, 501];
const NO_CHAT = /embed|rerank|whisper|tts|audio|realtime|transcri|image|dall-e|sora|moderation|davinci|babbage/i;

type Tenant = Reply<"getTenant">;

/** About 2,500 tokens. It has no tool call, since some providers take only those that they made. */
function madeUpChat(): Json[] {
  const turns = Array.from({ length: 8 }, (_, shelf) => {
    const boxes = Array.from({ length: 30 }, (_, box) => `Box ${box} holds ${shelf + box + 2} spare bolts.`);
    return [
      { role: "user", content: `What is on shelf ${shelf}?` },
      { role: "assistant", content: boxes.join(" ") },
    ];
  });
  return [...turns.flat(), QUESTION];
}

/** The model that was named, or else one for each upstream, and a cheap one where that is known. */
function modelsToTry({ model }: Patient, listed: ProbeReply, tenant?: Tenant): string[] {
  if (model) return [model];
  const ids = asObjects(listed.body.data).map(({ id }) => asString(id));
  const cheap = ids.filter((id) => PROVIDERS.some(({ preset }) => preset?.cheapModel === id));
  const all = [...(tenant ? summaryModels(tenant) : []), ...cheap, ...ids.filter((id) => id && !NO_CHAT.test(id))];
  if (!tenant) return all.slice(0, 1);
  return tenant.upstreams.flatMap((one) => all.find((id) => upstreamFor(tenant.upstreams, id) === one) ?? []);
}

export function dialectThread(thread: string, dialect: DialectName): string {
  return `${thread}-${dialect}`;
}

async function tryModel(patient: Patient, dialect: DialectName, model: string, folds: boolean): Promise<Check> {
  const { path, field } = DIALECTS[dialect];
  const { fields, compaction } = REQUESTS[dialect];
  const post = (body: Json): Promise<ProbeReply> =>
    ask({ ...patient, thread: dialectThread(patient.thread, dialect) }, `/v1${path}`, { model, ...fields, ...body });
  // One line goes first, so that no summary is paid for in a dialect that is not there.
  const plain = await post({ [field]: [QUESTION] });
  const isReply = ["output", "choices", "content"].some((name) => Array.isArray(plain.body[name]));
  if (!isReply) {
    const isUnspoken = UNSPOKEN.includes(plain.status) && !plain.isRegionRefused;
    const result = !plain.fault || isUnspoken ? "missing" : "failed";
    return { check: dialect, result, detail: `${plain.fault || "The reply is not of this API"} (${model})` };
  }
  const folded = folds ? await post({ [field]: madeUpChat(), context_management: compaction }) : undefined;
  if (!folded?.checkpoint) return verdict(dialect, "", `${model} answered, but nothing was folded`);
  const fault = folded.fault && `${model} refuses a folded request. ${folded.fault}`;
  return verdict(dialect, fault, `${model} answered a folded request`);
}

async function checkDialect(patient: Patient, dialect: DialectName, models: string[], folds: boolean): Promise<Check> {
  const tried: Check[] = [];
  for (const model of models) tried.push(await tryModel(patient, dialect, model, folds));
  const having = (result: Check["result"]): Check[] => tried.filter((check) => check.result === result);
  const told = [having("failed"), having("ok")].find((checks) => checks.length > 0) ?? tried;
  return { check: dialect, result: told[0]?.result ?? "missing", detail: told.map(({ detail }) => detail).join("; ") };
}

function checkClients({ client: wanted }: Patient, dialects: Check[]): Check {
  const needs = ({ setUp }: Connectable): DialectName | undefined => setUp.dialect;
  const isOut = (client: Connectable): boolean =>
    dialects.some(({ check, result }) => check === needs(client) && result !== "ok");
  const out = CONNECTABLE.filter(isOut).map((client) => `${client.title} (${needs(client)})`);
  if (out.length === 0) return verdict("clients", "", "none is left out");
  const detail = `Left out: ${out.join(", ")}.`;
  if (wanted)
    return verdict("clients", CONNECTABLE.some((one) => one.name === wanted && isOut(one)) ? detail : "", detail);
  // Few providers speak all three, so this fails only where there is no more than Chat Completions.
  const speaksMore = dialects.some(({ check, result }) => check !== "chat" && result === "ok");
  return verdict("clients", speaksMore ? "" : `${detail} If you use none of them, name yours with --client.`, detail);
}

export async function checkDialects(patient: Patient, listed: ProbeReply, tenant?: Tenant): Promise<Check[]> {
  const models = modelsToTry(patient, listed, tenant);
  if (models.length === 0) return [skipped("clients", "No model is known. Name one with --model.")];
  const folds = (tenant?.effective.mode ?? "on") === "on";
  const checks: Check[] = [];
  for (const dialect of DIALECT_NAMES) checks.push(await checkDialect(patient, dialect, models, folds));
  if (checks.some(({ result }) => result !== "missing")) return [...checks, checkClients(patient, checks)];
  // Then it is the model that is missing.
  const detail = checks.find(({ check }) => check === "chat")?.detail ?? "";
  return [patient.model ? verdict("clients", detail, "") : skipped("clients", `${detail}. Name a model with --model.`)];
}
