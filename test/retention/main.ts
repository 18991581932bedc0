// Measures what compaction keeps and what it costs, through the built gateway, with a summary that holds no facts.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { DEFAULT_PRICES } from "../../src/cli/replay/cost.ts";
import type { KeptCount } from "../../src/cli/replay/retention.ts";
import { viewTokens } from "../../src/compaction/tokens.ts";
import { DIALECTS } from "../../src/dialects/index.ts";
import { BASELINES } from "../../src/tenants/usage/baseline.ts";
import { startGateway } from "../support/process.ts";
import { exactTokens, play } from "./play.ts";
import { growThread, probeRecall } from "./recall.ts";

/** `saving` and `edits` are the least that is accepted. Less room holds fewer lines of files. */
const POLICIES = [
  { name: "default policy", policy: {}, client: "codex", saving: 1.3, edits: 80 },
  { name: "trigger_tokens: 64000", policy: { trigger_tokens: 64_000 }, client: "codex", saving: 1.93, edits: 60 },
  {
    name: "default policy, with Claude Code's system prompt and tools",
    policy: {},
    client: "claude-code",
    saving: 1,
    edits: 70,
  },
] as const;

const command = new Command("npm run test:retention --")
  .argument("<folder>", "JSON files, each with `messages` in the Chat Completions format")
  .option("--long", "in place of the rest, join the transcripts into one thread and time recall on it")
  .option("--unreported", "bill the system prompt and the summary, but hide them from the gateway")
  .parse();
const { long, unreported } = command.opts();
const folder = resolve(process.env.INIT_CWD ?? ".", command.args[0]);
const transcripts = readdirSync(folder)
  .filter((name) => name.endsWith(".json"))
  .map((name) => ({ name, messages: JSON.parse(readFileSync(join(folder, name), "utf8")).messages as any[] }));
if (transcripts.length === 0) command.error(`${folder} holds no transcript.`);

const sum = <T>(entries: T[], value: (entry: T) => number) => entries.reduce((all, entry) => all + value(entry), 0);
const of = ({ kept, of }: KeptCount) => `${kept}/${of}`;

function target(what: string, value: string, met: boolean) {
  console.log(`${met ? "ok  " : "FAIL"} ${what}: ${value}`);
  if (!met) process.exitCode = 1;
}

function share(what: string, tallies: KeptCount[], least = 95) {
  const all = { kept: sum(tallies, ({ kept }) => kept), of: sum(tallies, (tally) => tally.of) };
  target(
    `${what}, at least ${least}%`,
    `${((100 * all.kept) / all.of).toFixed(1)}% (${of(all)})`,
    100 * all.kept >= least * all.of,
  );
}

const errors = transcripts.map(({ messages }) => {
  const estimate = sum(messages, (message) => viewTokens(DIALECTS.chat.view(message)));
  return 100 * (estimate / sum(messages, exactTokens) - 1);
});
const range = `${Math.min(...errors).toFixed(1)}% to ${Math.max(...errors).toFixed(1)}%`;
target("token estimate, within 10% on each transcript", range, Math.max(...errors.map(Math.abs)) <= 10);

const gateway = await startGateway();
try {
  for (const { name, policy, client, saving, edits } of long ? [] : POLICIES) {
    console.log(`\n${name}`);
    const runs = [];
    for (const { name: file, messages } of transcripts) {
      const played = await play(gateway, messages, policy, client, unreported);
      const { bill, baseline, retention } = played;
      const recall = await probeRecall(played, messages, 100);
      const [ours, theirs] = [bill, baseline].map((one) => one.usd(DEFAULT_PRICES));
      runs.push({ ours, theirs, recall, names: retention.names, typed: retention.messages, edits: retention.edits });
      const kept = `names ${of(retention.names)}, messages ${of(retention.messages)}, edits ${of(retention.edits)}, recall ${of(recall)}`;
      console.log(`     ${file}: ${bill.compactions} swaps, $${ours.toFixed(2)} for $${theirs.toFixed(2)}, ${kept}`);
      await played.tenant.admin("DELETE");
    }
    const each = (tally: "names" | "typed" | "edits" | "recall") => runs.map((run) => run[tally]);
    share("needed names", each("names"));
    share("short typed messages", each("typed"));
    share("edits whose text is in context", each("edits"), edits);
    share("folded lines in recall's top 5", each("recall"));
    const ratio = sum(runs, (run) => run.theirs) / sum(runs, (run) => run.ours);
    target(`${BASELINES[client].name}'s default cost over ours, at least ${saving}`, ratio.toFixed(2), ratio >= saving);
  }
  if (long) {
    const messages = transcripts.flatMap((transcript) => transcript.messages);
    const { times } = await probeRecall(await growThread(gateway, messages), messages, 50);
    times.sort((a, b) => a - b);
    const [median, slowest] = [times[times.length >> 1], times[times.length - 1]].map(Math.round);
    const size = `${messages.length} messages, ${sum(messages, exactTokens)} tokens`;
    target(`recall on ${size}, median under 200 ms`, `${median} ms, slowest ${slowest} ms`, median < 200);
  }
} finally {
  await gateway.close();
}
