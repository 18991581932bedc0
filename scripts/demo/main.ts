// `npm run demo`: a long thread through the real gateway, with no key and no network.

import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, styleText } from "node:util";
import { asObjects, asString, type Json } from "../../src/base/json.ts";
import { call } from "../../src/cli/admin/api.ts";
import { fields } from "../../src/cli/output.ts";
import { DEFAULT_POLICY } from "../../src/policy/defaults.ts";
import { runAgent, TRIGGER } from "./agent.ts";
import { type DemoGateway, startGateway, THREAD } from "./gateway.ts";
import { figure, heading, quote } from "./screen.ts";
import { MODEL, SUMMARIZER, startStandIn } from "./stand-in.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const tenant = { tenant: "default" };
const FILES = 48;
/** Made up, so that the console has amounts to show. */
const PRICES = [
  { match: SUMMARIZER, price: { input: 0.1, output: 0.4 } },
  { match: MODEL, price: { input: 5, output: 25, cache_read: 0.5 } },
];

/** The larger files of the request's way, in the order of their names. */
function filesToRead(): string[] {
  const size = (path: string): number => statSync(join(root, path)).size;
  const paths = globSync("src/{compaction,gateway,threads}/**/*.ts", { cwd: root }).map((path) =>
    path.replaceAll("\\", "/"),
  );
  return paths
    .sort((a, b) => size(b) - size(a))
    .slice(0, FILES)
    .sort();
}

async function summaryItem(
  gateway: DemoGateway,
  request: Json,
): Promise<{ content: string; checkpoint: string | null }> {
  const { reply, checkpoint } = await gateway.post("/v1/responses/compact", request);
  return { content: asString(asObjects(reply.output)[0]?.encrypted_content), checkpoint };
}

async function play(gateway: DemoGateway, [firstFile = ""]: string[]): Promise<void> {
  await call(gateway, "patchPolicy", tenant, { body: { trigger_tokens: TRIGGER, models: PRICES } });
  await heading(
    "1. An agent reads this repository",
    `It resends its whole history each time. The gateway folds it at ${figure(TRIGGER)} tokens (the default is ${figure(DEFAULT_POLICY.trigger_tokens)}).`,
  );
  const { request, sent, forwarded, folds } = await runAgent(gateway, root);
  console.log(
    `\n  ${folds} folds. The agent sent ${figure(sent)} input tokens in all, and the model got ${figure(forwarded)}.`,
  );

  await heading("2. The summary item is sealed", "A client can hold it in place of the history. It is AES-256-GCM.");
  const sealed = await summaryItem(gateway, request);
  quote(sealed.content, 1);
  console.log(`\n  ${figure(sealed.content.length)} characters, for checkpoint ${sealed.checkpoint}`);

  await heading("3. The same item in plaintext", 'An admin runs: foldgate plaintext grant --minutes 5 --reason "Demo"');
  await call(gateway, "grantPlaintext", tenant, { body: { reason: "Demo", minutes: 5 } });
  quote((await summaryItem(gateway, request)).content, 14);

  await heading("4. Its audit entry", "It was written before the text left the gateway.");
  const { data } = await call(gateway, "listAudit", tenant, { query: { action: "plaintext.disclosed" } });
  for (const { seq, at, actor, action, details, hash } of data) {
    quote(fields({ seq, at, actor, action, checkpoint: `${details.checkpoint}`, grant: `${details.grant}`, hash }), 7);
  }
  await call(gateway, "endPlaintext", tenant);

  const names = readFileSync(join(root, firstFile), "utf8").match(/\w+/g) ?? [];
  const [query] = names.sort((a, b) => b.length - a.length);
  await heading(
    "5. What was folded can be recalled",
    `The agent searches for "${query}", from the first file that it read.`,
  );
  const { reply } = await gateway.post("/v1/recall", { checkpoint: sealed.checkpoint, query, limit: 1 });
  const lines = asString(asObjects(reply.results)[0]?.text).split("\n");
  const first = lines.findIndex((line) => line.includes(query ?? ""));
  quote(lines.slice(Math.max(0, first - 2)).join("\n"), 7);
}

const { values } = parseArgs({ options: { console: { type: "boolean" } } });
console.log(`${styleText("bold", "Foldgate demo")}
The gateway is the real one. The provider is a local stand-in, not a model: it asks for files from a list,
and writes its summaries by rule. Token counts are estimates. No key is used, and nothing leaves this machine.`);

const files = filesToRead();
const provider = await startStandIn(files, { steps: 30, tokens: 0.75 * TRIGGER });
const gateway = await startGateway(root, provider.url);
const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});
try {
  const isWhole = await Promise.race([play(gateway, files).then(() => true), interrupted.then(() => false)]);
  if (isWhole && values.console) {
    console.log(`
${styleText("bold", "The console is open on this thread.")} Its prices are made up. Ctrl-C stops it and deletes the data.

  ${gateway.url}/console#/default/threads/${THREAD}?token=${gateway.token}
  FOLDGATE_HOME=${gateway.home} npx foldgate why ${THREAD} "never push" --reason Demo`);
    await interrupted;
  } else if (isWhole) {
    console.log(
      "\nNext: `npm run demo -- --console` opens the console on this data, and `npm start` runs your own gateway.",
    );
  }
} finally {
  await gateway.stop();
  provider.close();
}
process.exit();
