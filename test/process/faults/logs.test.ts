import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { isRefusal } from "../../../src/base/errors.ts";
import { breakdown } from "../../../src/cli/inspect/breakdown.ts";
import { readRecording } from "../../../src/cli/logs/index.ts";
import { DIALECTS, longThread, reply, requestBody, user } from "../../support/threads.ts";
import { runs } from "../../worker/faults/runs.ts";
import { anyJson, damaged, damages, replaced } from "../../worker/faults/spelling.ts";

const folder = mkdtempSync(join(tmpdir(), "foldgate-logs-"));
const path = join(folder, "log.jsonl");
afterAll(() => rmSync(folder, { recursive: true }));

const thread = [...longThread(2, 10, "Hm."), reply("Größe 😀"), user("Next.")];
const { input } = requestBody("responses", thread);
const { messages } = requestBody("messages", thread);
const piCall = { type: "toolCall", id: "c", name: "bash", arguments: { command: "ls" } };

const LOGS: Record<string, any[]> = {
  codex: [
    { type: "session_meta", payload: { base_instructions: { text: "Be brief." } } },
    { type: "turn_context", payload: { model: "main" } },
    ...input.map((payload: any) => ({ type: "response_item", payload })),
    { type: "event_msg", payload: { type: "thread_rolled_back", num_turns: 1 } },
    { type: "compacted", payload: { message: "So far.", replacement_history: input.slice(0, 2) } },
  ],
  "claude-code": [
    ...messages.map((message: any, n: number) => ({
      type: message.role,
      uuid: `u${n}`,
      parentUuid: n > 0 ? `u${n - 1}` : null,
      message: { id: `m${n}`, model: "main", ...message },
    })),
    { type: "attachment", uuid: "a", parentUuid: "u6", attachment: { type: "queued_command", prompt: "Also this." } },
    { type: "system", subtype: "compact_boundary", uuid: "b", parentUuid: null, logicalParentUuid: "a" },
    { type: "user", uuid: "s", parentUuid: "b", isCompactSummary: true, message: { role: "user", content: "So far." } },
  ],
  pi: [
    { type: "message", message: { role: "user", content: "Go." } },
    { type: "message", message: { role: "assistant", model: "main", content: [piCall] } },
    { type: "message", message: { role: "toolResult", toolCallId: "c", content: [{ type: "text", text: "a.ts" }] } },
    { type: "message", message: { role: "bashExecution", command: "ls", output: "a.ts" } },
    { type: "compaction", summary: "So far.", firstKeptEntryId: "u1", firstKeptEntryIndex: 1 },
  ].map((record, n) => ({ ...record, id: `u${n}`, parentId: n > 0 ? `u${n - 1}` : null })),
  ...Object.fromEntries(DIALECTS.map((dialect) => [`${dialect} request`, [requestBody(dialect, thread)]])),
};

const lines = (records: any[], end = "\n") => records.map((record) => JSON.stringify(record) + end).join("");

function read(contents: string | Buffer) {
  writeFileSync(path, contents);
  return readRecording(path);
}

function expectCountedOrRefused(contents: string | Buffer) {
  try {
    expect(breakdown(read(contents)).total).toBeGreaterThanOrEqual(0);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    expect(error.message).toContain(path);
  }
}

describe.each(Object.entries(LOGS))("a %s file", (name, records) => {
  it("reads the same with CRLF and a byte order mark", () => {
    const clean = read(lines(records));
    expect(name).toContain(clean.format);
    expect(read(`\ufeff${lines(records, "\r\n")}`)).toEqual(clean);
  });

  it("is counted or refused by name, whatever bytes are damaged", async () => {
    await fc.assert(
      fc.property(damages, (edits) => expectCountedOrRefused(damaged(lines(records), edits))),
      runs(150),
    );
  });

  it("is counted or refused by name, whatever stands in place of any value", async () => {
    const odd = fc.oneof(anyJson, fc.constantFrom("u1", "u5", "b", "message", "user", "__proto__", { toString: 1 }));
    await fc.assert(
      fc.property(fc.noBias(fc.nat()), odd, (at, value) => expectCountedOrRefused(lines(replaced(records, at, value)))),
      runs(300),
    );
  });
});
