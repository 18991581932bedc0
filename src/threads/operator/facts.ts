// A thread in numbers. Nothing here may return text, and nothing may read the whole archive.
import { estimateTokens, viewTokens } from "../../compaction/tokens.ts";
import type { Part, View } from "../../compaction/view.ts";
import { summarizersOf } from "../../summarizer/chain.ts";
import { isoTime } from "../../tenants/db/store.ts";
import { failuresIn, showFailure } from "../../tenants/threads/activity.ts";
import type { Compaction, Turn } from "../../tenants/types.ts";
import { priceOfCall } from "../../tenants/usage/reports.ts";
import { allSegments } from "../db/archive.ts";
import { loadCheckpoint, pinsOf, type StoredCheckpoint, shownCheckpoints } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { pendingJobs } from "../db/jobs.ts";
import { compactionsSince, latestOf, turnsSince } from "../db/turns.ts";
import { ongoingFailures } from "../folding/progress.ts";
import { settingsOf } from "../folding/services.ts";
import { keptViews, lastSent } from "./sent.ts";
import type { CheckpointInfo, SizePoint, ThreadFacts } from "./shapes.ts";

const MAX_POINTS = 1_000;
const MAX_FAILURES = 50;

/** When each checkpoint first went upstream. */
export function swapTimes(turns: Turn[]): Map<string | null, string> {
  return new Map(turns.flatMap((turn) => (turn.swap ? [[turn.checkpoint, isoTime(turn.at)] as const] : [])).reverse());
}

async function costOf(db: Database, calls: Compaction["calls"]): Promise<number | null> {
  const { tenant } = await settingsOf(db.identity);
  let cost = 0;
  for (const call of calls) {
    const price = await priceOfCall(tenant, db.identity.owner, call);
    if (!price) return null;
    cost += price({ ...call, cacheWrite: 0 });
  }
  return cost;
}

/** The context's size on both sides of a checkpoint's swap. `folded` is all that it stands in for. */
function sizesOf(
  { id, createdAt, tokens }: StoredCheckpoint,
  folded: number,
  turns: Turn[],
): Pick<CheckpointInfo, "swapped_at" | "tokens_before" | "tokens_after"> {
  const swap = turns.find((turn) => turn.swap && turn.checkpoint === id);
  const last = turns.findLast((turn) => !turn.side && (swap ? turn.id < swap.id : turn.at <= createdAt));
  if (!swap) {
    const after = last && Math.max(last.unfolded - folded, 0) + tokens;
    return { swapped_at: null, tokens_before: last?.size ?? null, tokens_after: after ?? null };
  }
  const sent = last?.size ?? 0;
  // Where most of the history came with the swap itself, no request shows what was folded.
  const before = swap.added > sent ? sent + swap.added : sent;
  return { swapped_at: isoTime(swap.at), tokens_before: before, tokens_after: swap.size };
}

export async function describeCheckpoint(
  db: Database,
  stored: StoredCheckpoint,
  turns = turnsSince(db),
  compactions = compactionsSince(db),
): Promise<CheckpointInfo> {
  const { id } = stored;
  const { summary, facts, next, folded } = loadCheckpoint(db, id);
  // A copy that was made for its pins has its summary from the original, and cost nothing.
  const made = compactions.findLast(({ checkpoint }) => checkpoint && [id, stored.replaces].includes(checkpoint));
  const { calls = [], durationMs = 0 } = made ?? {};
  return {
    id,
    created_at: isoTime(stored.createdAt),
    ...sizesOf(stored, folded, turns),
    ledger_only: stored.ledgerOnly,
    model: calls.findLast((call) => !call.failure)?.model ?? null,
    cost_usd: await costOf(db, made?.checkpoint === id ? calls : []),
    duration_ms: durationMs,
    policy_version: stored.policyVersion,
    folded_items: Math.max(next - 1 - stored.span.head, 0),
    folded_tokens: folded,
    summary_tokens: estimateTokens(summary),
    ledger_tokens: estimateTokens(facts),
  };
}

function seriesOf(turns: Turn[]): SizePoint[] {
  const stride = Math.ceil(turns.length / MAX_POINTS);
  return turns
    .filter((turn, index) => index % stride === 0 || turn.swap || turn.waitedMs > 0 || (turns[index + 1]?.swap ?? true))
    .map((turn) => ({
      request: turn.id,
      at: isoTime(turn.at),
      tokens: turn.size,
      cached_tokens: turn.cached,
      unfolded_tokens: turn.unfolded,
      trigger: turn.trigger,
      checkpoint: turn.checkpoint,
      swap: turn.swap,
      waited_ms: turn.waitedMs,
    }));
}

function kindOf(role: View["role"], part: Part): string {
  if (role === "checkpoint" || role === "control") return role;
  if (part.type === "text") return role === "model" ? "model replies" : `${role} messages`;
  const kinds = { injected: "client context", call: "tool calls", result: "tool results", media: "images and files" };
  return { ...kinds, reasoning: "reasoning", other: "other" }[part.type];
}

function breakdownOf(db: Database): ThreadFacts["breakdown"] {
  const latest = latestOf(db);
  const sent = latest && lastSent(db, latest);
  if (!latest || !sent) return [];
  const { branch, applied } = sent;
  const tokens = new Map([
    ["system prompt and tools", latest.fixed],
    ["checkpoint", applied?.tokens ?? 0],
  ]);
  for (const {
    view: { role, parts },
  } of keptViews(branch, applied)) {
    for (const part of parts) {
      const kind = kindOf(role, part);
      tokens.set(kind, (tokens.get(kind) ?? 0) + viewTokens({ role, parts: [part] }));
    }
  }
  const shares = [...tokens].map(([kind, count]) => ({ kind, tokens: count }));
  return shares.filter((share) => share.tokens > 0).sort((a, b) => b.tokens - a.tokens);
}

/** Why the newest attempt at a summary has given none. With no summarizer, none is missing. */
async function failingOf(db: Database, compactions: Compaction[]): Promise<ThreadFacts["failing"]> {
  const tried = compactions.findLast(({ calls }) => calls.length > 0);
  const failure = ongoingFailures(db).at(-1) ?? (tried?.outcome === "failed" && failuresIn([tried]).at(-1));
  if (!failure) return null;
  const { tenant, policy } = await settingsOf(db.identity);
  return summarizersOf(tenant.upstreams, policy).length > 0 ? showFailure(failure) : null;
}

export async function factsOf(db: Database): Promise<ThreadFacts> {
  const turns = turnsSince(db);
  const compactions = compactionsSince(db);
  const checkpoints: CheckpointInfo[] = [];
  for (const stored of shownCheckpoints(db)) checkpoints.push(await describeCheckpoint(db, stored, turns, compactions));
  const failures = [...failuresIn(compactions), ...ongoingFailures(db)];
  return {
    items: allSegments(db).reduce((all, { start, end }) => all + end - start, 0),
    // A change to a model with a smaller window brings a swap with its first request.
    series: seriesOf(turns.filter(({ side, unsure, swap }) => !side || (unsure && swap))),
    breakdown: breakdownOf(db),
    checkpoints,
    failures: failures.slice(-MAX_FAILURES).reverse().map(showFailure),
    failing: await failingOf(db, compactions),
    compacting: pendingJobs(db).length > 0,
    pins: (pinsOf(db) ?? []).map(({ id, at, text }) => ({ id, created_at: isoTime(at), tokens: estimateTokens(text) })),
  };
}
