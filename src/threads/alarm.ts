// The alarm's work: folding a quiet thread, running jobs, reporting to the tenant, expiry.
import { fault, log } from "../base/log.ts";
import { decide } from "../compaction/decide/machine.ts";
import type { Policy } from "../policy/schema.ts";
import { forgetThread, report } from "../tenants/access.ts";
import { DAY_MS } from "../tenants/usage/usage.ts";
import { type Database, type Identity, readIdentity } from "./db/database.ts";
import { pendingJobs } from "./db/jobs.ts";
import { latestOf, nextReport, usedAt } from "./db/turns.ts";
import { settingsOf } from "./folding/services.ts";
import { archivedLatest, latestState } from "./folding/state.ts";
import { indexKey } from "./ids.ts";
import { type Lifecycle, type OpenThread, REPORT_DELAY_MS } from "./lifecycle.ts";
import { indexCheckpoints } from "./recall/search-index.ts";

const RETRY_MS = 10_000;

/** When the thread is to be folded for being quiet, unless that has been done since its last turn. */
function quietAt(db: Database, { idle_minutes, daily_hour, mode }: Policy): number {
  const at = latestOf(db)?.at;
  if (at === undefined || mode !== "on" || db.storage.kv.get("quiet") === at) return Infinity;
  const idle = idle_minutes === undefined ? Infinity : at + idle_minutes * 60_000;
  const today = daily_hour === undefined ? Infinity : at - (at % DAY_MS) + daily_hour * 3_600_000;
  return Math.min(idle, today > at ? today : today + DAY_MS);
}

function foldQuiet({ db, jobs }: OpenThread): void {
  db.storage.kv.put("quiet", latestOf(db)?.at);
  const latest = archivedLatest(db);
  if (!latest) return;
  const { history, state } = latestState(db, latest);
  const decision = decide(state, { type: "quiet" });
  if (decision.type === "prepare") jobs.add({ job: decision.job, history, dialect: latest.dialect });
}

/** With a retention of 0 a thread holds hashes and counts, for a day. Text from before that policy goes at once. */
function expiresAt(db: Database, { retention_days }: Policy): number {
  if (retention_days > 0) return usedAt(db) + retention_days * DAY_MS;
  return db.has() ? 0 : usedAt(db) + DAY_MS;
}

/** The cache can lag behind a tenant that was just made, so only the tenant's own answer counts. */
async function eraseIfOrphaned(lifecycle: Lifecycle, identity: Identity): Promise<void> {
  // It may not have been migrated yet.
  const listed = identity.key !== indexKey(identity.key);
  const news = { ...identity, listed, usedAt: identity.createdAt, turns: [], compactions: [] };
  if ((await report(identity.tenant, news)) === "gone") await lifecycle.erase();
  else lifecycle.wakeIn(RETRY_MS);
}

async function maintain(lifecycle: Lifecycle, identity: Identity): Promise<void> {
  const settings = await settingsOf(identity).catch(() => undefined);
  if (!settings) return eraseIfOrphaned(lifecycle, identity);
  if (readIdentity(lifecycle.ctx.storage)?.createdAt !== identity.createdAt) return;
  const { tenant, policy } = settings;
  const { db, jobs } = lifecycle.load(identity, tenant.dataKeys);
  if (quietAt(db, policy) <= Date.now()) foldQuiet({ db, jobs });
  // The jobs hold the object by themselves. The alarm moves on, so that a slow one delays no other, and comes back
  // to restart any that a restart of the object has cut off.
  lifecycle.startJobs({ db, jobs });
  if (!(await lifecycle.report(db))) return lifecycle.erase();
  const busy = pendingJobs(db).length > 0 || nextReport(db);
  if (!busy && expiresAt(db, policy) <= Date.now()) {
    await lifecycle.erase();
    return forgetThread(identity.tenant, identity.key);
  }
  indexCheckpoints(db);
  // A day at most, so that a shorter retention reaches threads that are no longer used.
  const due = Math.min(quietAt(db, policy), expiresAt(db, policy)) - Date.now();
  lifecycle.wakeIn(busy ? REPORT_DELAY_MS : Math.min(due, DAY_MS));
}

/** It never throws: the runtime would give up after six tries, and the thread would never expire. */
export async function onAlarm(lifecycle: Lifecycle): Promise<void> {
  lifecycle.alarmAt = Infinity;
  const identity = readIdentity(lifecycle.ctx.storage);
  try {
    if (identity) await maintain(lifecycle, identity);
  } catch (error) {
    if (!readIdentity(lifecycle.ctx.storage)) return;
    log("fault", { thread: identity?.key, during: "alarm", fault: fault(error) });
    lifecycle.wakeIn(RETRY_MS);
  }
}
