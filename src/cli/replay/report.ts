import { basename } from "node:path";
import { type Cell, paragraphs, table } from "../output.ts";
import { SUMMARY_TOKENS } from "./cost.ts";
import { EDIT_REPLIES } from "./edits.ts";
import { type KeptCount, LOOKAHEAD_REPLIES, SHORT_MESSAGE } from "./retention.ts";
import { addTallies, type Figures, type Replayed, type Settings } from "./run.ts";

/** `cost_ratio` is the baseline's cost over Foldgate's. */
type Total = Figures & { cost_ratio: number };

export interface Report {
  threads: Replayed[];
  total: Total;
  /** By the name of the baseline's client. */
  clients: Record<string, Total>;
  skipped: { file: string; reason: string }[];
  assumptions: string[];
}

const count = (value: number): string => value.toLocaleString("en-US");
const outOf = ({ kept, of }: KeptCount): string => `${count(kept)} of ${count(of)}`;
const ratio = ({ cost_usd, baseline_cost_usd }: Figures): number => (cost_usd > 0 ? baseline_cost_usd / cost_usd : 1);

function assumptions(threads: Replayed[], { prices, judge }: Settings): string[] {
  const triggers = new Set(threads.map(({ trigger_tokens: at }) => (at === "off" ? at : `${count(at)} tokens`)));
  const baselines = threads.map(({ baseline: { name, trigger, summary, kept, recorded } }) =>
    recorded
      ? `Baseline ${name}, as recorded: it compacts where it did, and the main model writes ${count(summary)} tokens.`
      : `Baseline ${name}: at ${count(trigger)} tokens the main model writes ${count(summary)}, and ${count(kept)} remain.`,
  );
  const sizes = threads.map(({ recorded }) =>
    recorded
      ? "Where a log has usage, sizes are in the provider's own tokens, and the prompt cache misses where it did."
      : "Where a file has no usage, sizes are the gateway's estimates, and the prompt cache never expires.",
  );
  const typed = threads.map(({ format }) =>
    format === "request" || format === "messages"
      ? "A request or a list of messages has no record of what was typed. There, a message that the gateway takes for the client's is not counted."
      : "In a client's log, messages are counted from the log's own record of what was typed.",
  );
  const fixed = threads.map((thread) => thread.fixed_tokens).sort((a, b) => a - b);
  const fixedRange = new Set([fixed[0] ?? 0, fixed.at(-1) ?? 0]);
  return [
    `Foldgate's trigger: ${[...triggers].join(", ")}. A checkpoint is ready by the next request.`,
    ...new Set(baselines),
    `Per million tokens, the main model costs $${prices.cacheRead} cached, $${prices.cacheWrite} to cache and $${prices.output} out; ` +
      `the summarizer $${prices.summarizerInput} in and $${prices.summarizerOutput} out.`,
    "The agent acts the same after a cut, but first reads again what an edit quotes and the context lacks. Its replies' own cost is left out.",
    ...new Set(sizes),
    `System prompt and tools count as ${[...fixedRange].map(count).join(" to ")} tokens.`,
    judge
      ? `${judge.name} wrote the summaries, and the questions and answers about folded text: that score is model-labelled.`
      : `No model was called: each summary holds no facts, and counts as up to ${count(SUMMARY_TOKENS)} tokens.`,
    `Names: identifiers, file names and hashes from before a swap that a tool call uses within ${LOOKAHEAD_REPLIES} replies, ` +
      "before they are shown again. A name that survives need not keep its meaning.",
    `Messages: those typed by the user, under ${SHORT_MESSAGE} characters, that are there verbatim, counted at every swap.`,
    ...new Set(typed),
    `Edits: those within ${EDIT_REPLIES} replies that quote lines from before a swap, not shown since. Ready if all are in context.`,
  ];
}

function totalOf(threads: Replayed[], settings: Settings): Total {
  const sum = (value: (thread: Replayed) => number): number => threads.reduce((all, thread) => all + value(thread), 0);
  const total: Figures = {
    requests: sum((thread) => thread.requests),
    tokens: sum((thread) => thread.tokens),
    compactions: sum((thread) => thread.compactions),
    baseline_compactions: sum((thread) => thread.baseline_compactions),
    rereads: sum((thread) => thread.rereads),
    baseline_rereads: sum((thread) => thread.baseline_rereads),
    cost_usd: sum((thread) => thread.cost_usd),
    baseline_cost_usd: sum((thread) => thread.baseline_cost_usd),
    names: addTallies(threads.map((thread) => thread.names)),
    user_messages: addTallies(threads.map((thread) => thread.user_messages)),
    edits: addTallies(threads.map((thread) => thread.edits)),
    answers: settings.judge && addTallies(threads.flatMap((thread) => thread.answers ?? [])),
  };
  return { ...total, cost_ratio: ratio(total) };
}

export function reportOf(threads: Replayed[], skipped: Report["skipped"], settings: Settings): Report {
  const names = [...new Set(threads.map(({ baseline }) => baseline.name))];
  const ofClient = (name: string): Total =>
    totalOf(
      threads.filter(({ baseline }) => baseline.name === name),
      settings,
    );
  return {
    threads,
    total: totalOf(threads, settings),
    clients: Object.fromEntries(names.map((name) => [name, ofClient(name)])),
    skipped,
    assumptions: assumptions(threads, settings),
  };
}

function share({ kept, of }: KeptCount): Cell {
  return of === 0 ? null : `${(Math.floor((1000 * kept) / of) / 10).toFixed(1)}%`;
}

function row(name: string, figures: Figures): Record<string, Cell> {
  return {
    thread: name.length > 32 ? `…${name.slice(-31).toWellFormed()}` : name,
    tokens: figures.tokens,
    compactions: figures.compactions,
    cost: `$${figures.cost_usd.toFixed(2)}`,
    baseline: `$${figures.baseline_cost_usd.toFixed(2)}`,
    ratio: ratio(figures).toFixed(2),
    names: share(figures.names),
    messages: share(figures.user_messages),
    edits: share(figures.edits),
    ready: figures.edits.of === 0 ? null : outOf(figures.edits),
    ...(figures.answers && { answers: share(figures.answers) }),
  };
}

function outcome({ total }: Report): string {
  if (total.compactions === 0) return "No thread was folded. Try a lower --trigger.";
  return [
    `The client's default costs ${total.cost_ratio.toFixed(2)} times as much, with ${total.baseline_compactions} compactions against ${total.compactions}.`,
    `Retained: ${outOf(total.names)} needed names and ${outOf(total.user_messages)} user messages.`,
    `Edits ready, with the text that they replace in context: ${outOf(total.edits)}.`,
    `Charged for reading again: ${count(total.rereads)} requests with Foldgate, and ${count(total.baseline_rereads)} without.`,
    ...(total.answers ? [`Right answers about folded facts: ${outOf(total.answers)}.`] : []),
  ].join("\n");
}

export function describe(report: Report): string {
  const { threads, total, clients, skipped, assumptions } = report;
  const rows = threads.map((thread) => row(basename(thread.file), thread));
  const byClient = Object.entries(clients).map(([name, figures]) => row(`all of ${name}`, figures));
  const notes = [
    ...threads.flatMap(({ file, notes }) => notes.map((note) => `${file}: ${note}`)),
    ...skipped.map(({ reason }) => `Skipped: ${reason}`),
  ];
  return paragraphs(
    table(threads.length > 1 ? [...rows, ...(byClient.length > 1 ? byClient : []), row("total", total)] : rows),
    outcome(report),
    notes.join("\n"),
    ["Assumptions", ...assumptions].join("\n- "),
  );
}
