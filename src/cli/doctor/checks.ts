// What `foldgate doctor` tries. It needs an API key alone, and says more with an admin's token.
import { asCount, asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { responses } from "../../dialects/responses/index.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call } from "../admin/api.ts";
import { summaryModels } from "../admin/upstreams.ts";
import { count } from "../output.ts";
import { localGateway } from "../serve/lock.ts";
import { startsOnDemand } from "../serve/on-demand.ts";
import { checkDialects } from "./dialects.ts";
import { ask, type Check, type Patient, type ProbeReply, skipped, verdict } from "./patient.ts";

const PLANTED = "ERR_QUARTZ_4417";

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

function checkUpstream(
  { url, model }: Patient,
  listed: ProbeReply,
  dialects: Check[],
  tenant?: Reply<"getTenant">,
): Check {
  if (tenant?.upstreams.length === 0) {
    if (startsOnDemand() && url === localGateway()?.url)
      return skipped("upstream", "None is set, so `foldgate run` uses each agent's own provider.");
    return verdict("upstream", "None is set. See `foldgate upstream set`.", "");
  }
  if (model) {
    const failure = dialects.find(({ result }) => result === "failed");
    const isAnswered = dialects.some(({ result }) => result === "ok");
    return verdict("upstream", isAnswered ? "" : (failure?.detail ?? ""), `${model} answered`);
  }
  const models = asObjects(listed.body.data).length;
  if (listed.status === 404) return skipped("upstream", "It has no model list. Name a model with --model.");
  return verdict(
    "upstream",
    listed.fault || (models ? "" : "No upstream lists a model."),
    `lists ${count(models, "model")}`,
  );
}

async function checkSummarizer(
  { admin, thread }: Patient,
  folded: ProbeReply,
  tenant?: Reply<"getTenant">,
): Promise<Check> {
  // With retention_days 0 there is no thread to look at.
  const facts =
    admin && (await call(admin.gateway, "getThread", { tenant: admin.tenant, thread }).catch(() => undefined));
  const made = facts?.checkpoints.at(-1);
  const failures = facts?.failures.map(({ model, code, cause }) => `${model}: ${code}. ${cause}`);
  const written = made ? !made.ledger_only : asCount(asObject(folded.body.usage).output_tokens) > 0;
  if (written) {
    const others = failures?.length ? `, after ${failures.join("; ")}` : "";
    return verdict("summarizer", "", `${made?.model ?? "It"} wrote a summary${others}`);
  }
  if (failures?.length) return verdict("summarizer", failures.join("; "), "");
  if (!tenant)
    return skipped("summarizer", "No summary was written. An admin's token would show whether one should be.");
  if (summaryModels(tenant).length === 0)
    return skipped("summarizer", "None is set, so checkpoints are made without a model.");
  return verdict("summarizer", facts ? "It was not called. Is the day's budget spent?" : "It wrote nothing.", "");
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
    await checkSummarizer(patient, folded, tenant),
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
  const dialects = tenant?.upstreams.length === 0 ? [] : await checkDialects(patient, listed, tenant);
  const mode = tenant?.effective.mode ?? "on";
  return [
    key,
    checkUpstream(patient, listed, dialects, tenant),
    ...(mode === "on" ? await checkFold(patient, tenant) : [skipped("fold", `the policy's mode is ${mode}`)]),
    ...dialects,
  ];
}
