// Each entry brings a thread up by one version, from 1 on. Released entries never change: add one, and update schema.ts.

import { asObject, asObjects, type Json } from "../../base/json.ts";
import { clientDeclaring, clientWith, toolsCalledIn } from "../../clients/identify.ts";
import { Branch } from "../history/branch.ts";
import { mintId } from "../ids.ts";
import { isArchived } from "./archive.ts";
import type { Database } from "./database.ts";
import { loadPrompt } from "./prompt.ts";
import { SCHEMA_VERSION } from "./schema.ts";
import { latestOf } from "./turns.ts";

const FIRST_ITEMS = 200;

/** Replaces a column of JSON by a column for each field. `name=path` is a field that gets another name. */
function toColumns(db: Database, table: string, json: string, fields: string): void {
  const columns = fields.split(" ").map((field) => field.split("="));
  for (const [name] of columns) db.rows(`ALTER TABLE ${table} ADD COLUMN ${name}`);
  db.rows(`UPDATE ${table} SET ${columns.map(([name, path = name]) => `${name} = ${json} ->> '$.${path}'`)}`);
  db.rows(`ALTER TABLE ${table} DROP COLUMN ${json}`);
}

function toVersion2(db: Database): void {
  const usage = "input cached cacheWrite output unfolded added";
  toColumns(
    db,
    "turns",
    "counts",
    `at model upstream mode trigger window ${usage} checkpoint swap waitedMs size=input side`,
  );
  const made = "createdAt=at dialect tipHash=tip.hash span tokens eager ledgerOnly policyVersion awaits replaces";
  toColumns(db, "checkpoints", "info", made);
  toColumns(db, "compactions", "counts", "at outcome checkpoint durationMs calls");
  toColumns(db, "responses", "info", "end=tip.end hash=tip.hash lead inputStart inputCount replaced");
  for (const { hash } of db.rows<{ hash: string }>("SELECT hash FROM jobs WHERE state = 'pending'")) {
    if (!db.has(`order/${hash}`)) continue;
    const { order, starts } = db.getJson<{ order: Json; starts: number }>(`order/${hash}`);
    const { site, ...rest } = order;
    const id = mintId("cmp", db.identity.key);
    db.putJson(`job/${hash}`, { version: 2, id, rebuild: false, ...asObject(site), ...rest, starts });
    db.remove(`order/${hash}`);
  }
  // Version 1 knew an owner's index by its key.
  db.setIdentity({ listed: !db.identity.key.endsWith("0".repeat(16)) });
}

function toVersion3(db: Database): void {
  db.rows("ALTER TABLE checkpoints ADD COLUMN cancelled");
  db.rows("ALTER TABLE turns ADD COLUMN unsure");
}

/** Version 3 read every archive in all clients' wording, so the thread's own client is told from its tools now. */
function toVersion4(db: Database): void {
  const latest = latestOf(db);
  if (!latest?.tip.end || !isArchived(db, latest.tip)) return;
  const [tools] = loadPrompt(db, "tools") ?? [];
  const replies = new Branch(db, latest).views(0, FIRST_ITEMS).filter(({ role }) => role === "model");
  const client = asObjects(tools).length > 0 ? clientDeclaring(tools) : clientWith(replies.flatMap(toolsCalledIn));
  if (client) db.setIdentity({ client: client.name });
}

const MIGRATIONS = [toVersion2, toVersion3, toVersion4];

/** Runs all that the thread lacks, or on a failure none. */
export function migrate(db: Database): void {
  if (db.identity.schema === SCHEMA_VERSION) return;
  db.atomically(() => {
    for (const migration of MIGRATIONS.slice(db.identity.schema - 1)) migration(db);
    db.setIdentity({ schema: SCHEMA_VERSION });
  });
}
