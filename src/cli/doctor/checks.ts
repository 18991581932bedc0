// What `foldgate doctor` tries. It needs an API key alone, and says more with an admin's token.
import { asCount, asObject, asObjects, asString, type Json, tryParse } from "../../base/json.ts";
import { responses } from "../../dialects/responses/index.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call, send } from "../admin/api.ts";
import type { Session } from "../admin/command.ts";
import { count } from "../output.ts";

export interface Check {
  check: string;
  result: "ok" | "failed" | "skipped";
  detail: string;
}

export interface Patient {
  url: string;
  key: string;
  /** The client's id for the thread that gets folded. */
  thread: string;
  model?: string;
  admin?: Session;
}

interface Answer {
  status: number;
  body: Json;
  checkpoint: string | null;
  /** Why it failed. Empty after a success. */
  fault: string;
}

const PLANTED = "ERR_QUARTZ_4417";
const HINTS: Record<string, string> = {
  http_401: "the upstream refused its key",
  http_402: "the upstream account has no credit",
  http_403: "the upstream refused its key",
  http_404: "the upstream has no such model or route",
};

async function ask({ url, key, thread }: Patient, path: string, body?: Json): Promise<Answer> {
  const headers = { "x-foldgate-key": key, "x-foldgate-thread": thread, "content-type": "application/json" };
  const response = await send(url, path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const reply = asObject(tryParse(await response.text()));
  const { status, ok } = response;
  const fault = ok
    ? ""
    : `HTTP ${status}: ${asString(asObject(reply.error).message).slice(0, 300) || "no reason given"}`;
  return { status, body: reply, checkpoint: response.headers.get("x-foldgate-checkpoint"), fault };
}

function verdict(check: string, fault: string, success: string): Check {
  return { check, result: fault ? "failed" : "ok", detail: fault || success };
}

function skipped(check: string, detail: string): Check {
  return { check, result: "skipped", detail };
}

/** About 6,000 tokens: a fold of it costs a fraction of a cent. */
function madeUpThread(): Json[] {
  const steps = Array.from({ length: 12 }, (_, step) => {
    const passes = Array.from({ length: 40 }, (_, test) => `PASS test/module_${step}.test.ts case ${test}`);
    const output = [...passes, step === 1 ? `FAIL test/clock.test.ts: ${PLANTED}` : "All passed."].join("\n");
    const call_id = `call_${step}`;
    return [
      { type: "function_call", call_id, name: "shell", arguments: `{"cmd":"npm test -- module_${step}"}` },
      { type: "function_call_output", call_id, output },
    ];
  });
  return [responses.userMessage("Run each module's tests and report the failures. Change no file."), ...steps.flat()];
}

async function checkUpstream(patient: Patient, listed: Answer, tenant?: Reply<"getTenant">): Promise<Check> {
  const { model } = patient;
  if (tenant?.upstreams.length === 0) return verdict("upstream", "None is set. See `foldgate upstream set`.", "");
  if (model) {
    const body = { model, messages: [{ role: "user", content: "Say OK." }] };
    return verdict("upstream", (await ask(patient, "/v1/chat/completions", body)).fault, `${model} answered`);
  }
  const models = asObjects(listed.body.data).length;
  if (listed.status === 404) return skipped("upstream", "It has no model list. Name a model with --model.");
  return verdict(
    "upstream",
    listed.fault || (models ? "" : "No upstream lists a model."),
    `lists ${count(models, "model")}`,
  );
}

async function checkSummarizer({ admin, thread }: Patient, folded: Answer): Promise<Check> {
  // With retention_days 0 there is no thread to look at.
  const facts =
    admin && (await call(admin.gateway, "getThread", { tenant: admin.tenant, thread }).catch(() => undefined));
  const made = facts?.checkpoints.at(-1);
  const failures = facts?.failures.map(
    ({ model, code }) => `${model}: ${code}${HINTS[code] ? ` (${HINTS[code]})` : ""}`,
  );
  const written = made ? !made.ledger_only : asCount(asObject(folded.body.usage).output_tokens) > 0;
  if (written) {
    const others = failures?.length ? `, after ${failures.join("; ")}` : "";
    return verdict("summarizer", "", `${made?.model ?? "It"} wrote a summary${others}`);
  }
  const unknown = facts
    ? "None is set, or the day's budget is spent."
    : "It wrote nothing. An admin's token would show why.";
  return verdict("summarizer", failures?.join("; ") || unknown, "");
}

async function checkFold(patient: Patient, tenant?: Reply<"getTenant">): Promise<Check[]> {
  const began = performance.now();
  const folded = await ask(patient, "/v1/responses/compact", {
    model: patient.model ?? "foldgate-doctor",
    input: madeUpThread(),
  });
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  const { checkpoint } = folded;
  if (!checkpoint)
    return [verdict("fold", folded.fault || "The gateway made no checkpoint. Is the policy's mode on?", "")];
  const item = asString(asObjects(folded.body.output)[0]?.encrypted_content);
  const checks = [
    await checkSummarizer(patient, folded),
    verdict("fold", "", `${checkpoint} in ${seconds} s, ${item.startsWith("fg1.") ? "sealed" : "in plaintext"}`),
  ];
  if (tenant?.effective.retention_days === 0) return [...checks, skipped("recall", "retention_days is 0")];
  const recalled = await ask(patient, "/v1/recall", { checkpoint, query: PLANTED });
  const isFound = JSON.stringify(recalled.body.results ?? []).includes(PLANTED);
  return [
    ...checks,
    verdict("recall", recalled.fault || (isFound ? "" : "A folded line was not found."), "found a folded line"),
  ];
}

export async function examine(patient: Patient): Promise<Check[]> {
  const { admin } = patient;
  const listed = await ask(patient, "/v1/models");
  // The upstream's own 401 passes through that route, so the key is tried on one that stays in the gateway.
  const admitted = await ask(patient, "/v1/recall", {});
  const key = verdict(
    "key",
    admitted.status === 400 ? "" : admitted.fault,
    `accepted (ends in ${patient.key.slice(-4)})`,
  );
  if (key.result === "failed") return [key];
  const tenant = admin && (await call(admin.gateway, "getTenant", { tenant: admin.tenant }));
  const upstream = await checkUpstream(patient, listed, tenant);
  const mode = tenant?.effective.mode ?? "on";
  return [
    key,
    upstream,
    ...(mode === "on" ? await checkFold(patient, tenant) : [skipped("fold", `the policy's mode is ${mode}`)]),
  ];
}
