// What a run says, before its client starts and after it ends. All of it goes to standard error.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { invalid } from "../../base/errors.ts";
import type { Client } from "../../clients/client.ts";
import { resolvePolicy } from "../../policy/schema.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import type { Destination } from "../../sealing/ticket.ts";
import { send } from "../admin/api.ts";
import { summaryModels } from "../admin/upstreams.ts";
import { homePath, isHomeInFolder, variable } from "../home.ts";
import { count, note } from "../output.ts";

/** The reply of /v1/run. */
interface RunTally {
  /** `thread` is null for the requests that belong to none. */
  data: { thread: string | null; requests: number; folds: number; saved_tokens: number }[];
  /** The summary items that the client asked for, and now holds. */
  items: number;
}

const TIMEOUT_MS = 10_000;

/** Says what is stored and who reads it, at the first run and whenever that has changed. */
export function noteStorage(tenant: Reply<"getTenant">, destination: Destination): void {
  const days = resolvePolicy(tenant.policy).retention_days;
  const lent =
    destination.type === "key" && destination.maySummarize
      ? [{ name: "run", url: destination.url, has_key: true }]
      : [];
  const models = summaryModels({ ...tenant, upstreams: [...tenant.upstreams, ...lent] }).join(", then ");
  const text = [
    days > 0
      ? `Foldgate stores each thread's history, encrypted, in ${homePath()}, for ${count(days, "day")} after its last use.`
      : `Foldgate stores no history. Its state is in ${homePath()}.`,
    destination.type === "tenant"
      ? `Requests go to this gateway's upstreams (${tenant.upstreams.map(({ url }) => url).join(", ")}), and the agent's own login is not used.`
      : [],
    models
      ? `Summaries are written by ${models}.`
      : "Checkpoints are made by code. To add a summarizer: foldgate upstream set summarizer openrouter --key-env VARIABLE",
    "To resume your threads without Foldgate later: foldgate leave",
  ]
    .flat()
    .join("\n");
  const path = homePath("notice.txt");
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    note(`${text}\n`);
    writeFileSync(path, text, { mode: 0o600 });
  } else if (isHomeInFolder()) note(`Foldgate's state is in ${homePath()}.`);
}

export async function tallyOf(origin: string, key: string): Promise<RunTally> {
  const reply = await send(origin, "/v1/run", {
    headers: { "x-foldgate-key": key },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (reply.ok) return (await reply.json()) as RunTally;
  throw invalid(
    `The gateway at ${origin} answered HTTP ${reply.status}. If it is an older \`foldgate serve\`, restart it.`,
  );
}

/** A command as it must be typed to reach the run's gateway and tenant. An empty variable is an unset one. */
function localCommand(words: string): string {
  const elsewhere = ["FOLDGATE_TENANT", ...(variable("FOLDGATE_URL") ? ["FOLDGATE_URL", "FOLDGATE_ADMIN_TOKEN"] : [])];
  return [...elsewhere.filter(variable).map((name) => `${name}=`), "foldgate", words].join(" ");
}

export function closingLine(client: Client, { data, items }: RunTally, tiesThreads = false): string {
  const total = (field: "requests" | "folds" | "saved_tokens"): number =>
    data.reduce((all, one) => all + one[field], 0);
  if (total("requests") + items === 0) return "Foldgate: no request was answered through the gateway.";
  const [busiest] = data.filter(({ thread }) => thread).sort((a, b) => b.requests - a.requests);
  // An item counts as a fold at the next request, which may be another run's.
  const folds = Math.max(total("folds"), items);
  const saved = count(Math.max(total("saved_tokens"), 0), "input token");
  const look = localCommand(busiest ? `thread show ${busiest.thread}` : "usage");
  const isTied = tiesThreads || (client.compaction && folds > 0);
  const leave = isTied ? ` Before you resume without Foldgate: \`${localCommand("leave")}\`.` : "";
  return `Foldgate: ${count(folds, "fold")}, ${saved} saved. See \`${look}\`.${leave}`;
}
