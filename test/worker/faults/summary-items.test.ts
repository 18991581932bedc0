import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { append, DIALECTS, filler, longThread, reply, requestBody, toolStep, user } from "../../support/threads.ts";
import { type Dialect, SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp } from "../../support/worker.ts";
import { runs } from "./runs.ts";
import { anyJson, awkwardText, damaged, damages, replaced } from "./spelling.ts";

const seeds = fc.noBias(fc.nat());
const REST = /(?<=<!-- foldgate:1 ).*(?= -->$)/;

async function tenantWith(dialect: Dialect, plaintext: boolean) {
  const t = await setUp({ trigger_tokens: 1_000 });
  if (plaintext) await json(t.admin("POST", "/plaintext", { reason: "A test" }));
  const wish = dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }];
  const field = dialect === "messages" && plaintext ? "content" : "encrypted_content";

  /** Has a thread folded, and returns its summary item's content and a way to send another in its place. */
  async function fold(thread = longThread(4, 400)) {
    const body = requestBody(dialect, thread, { context_management: wish });
    const answer = await json(t.post(dialect, body, { "x-foldgate-thread": crypto.randomUUID() }));
    const item = answer.compaction ?? (answer.output ?? answer.content)[0];
    const swapped = t.upstream.requests.at(-1)?.items ?? [];
    async function sendBack(content: string, more = [reply("Done."), user("The newest request.")]) {
      const block = { ...item, [field]: content };
      const next = requestBody(dialect, []);
      (next.messages ?? next.input).push(dialect === "messages" ? { role: "assistant", content: [block] } : block);
      t.upstream.requests.length = 0;
      const response = await t.post(dialect, append(dialect, next, ...more));
      return { status: response.status, text: await response.text(), seen: t.upstream.requests.at(-1) };
    }
    return { content: item[field] as string, swapped, sendBack };
  }
  return { t, fold };
}

describe.each(DIALECTS)("a summary item in %s", (dialect) => {
  it("opens to the same history or is refused by name, however its sealed text is damaged", async () => {
    const { content, swapped, sendBack } = await (await tenantWith(dialect, false)).fold();
    await fc.assert(
      fc.asyncProperty(damages, fc.constantFrom(0, 4, 4, 4), async (edits, intact) => {
        const token = content.slice(0, intact) + damaged(content.slice(intact), edits);
        // With next to nothing left of it, it cannot be told from a plaintext item that someone has rewritten.
        fc.pre(token.startsWith("fg1.") || token.length > 100);
        const { status, text, seen } = await sendBack(token);
        if (status === 200) return void expect(seen?.items.slice(0, swapped.length)).toEqual(swapped);
        expect([status, seen]).toEqual([400, undefined]);
        expect(text).toContain("invalid_encrypted_content");
      }),
      runs(80),
    );
  });

  it("is accepted in plaintext however it is edited, and the thread folds again", async () => {
    const { content, sendBack } = await (await tenantWith(dialect, true)).fold();
    const rest = JSON.parse(REST.exec(content)?.[0] ?? "");
    const odd = fc.oneof(
      anyJson,
      anyJson.map((value) => JSON.stringify(value)),
      fc.constantFrom(0, 2 ** 52, "chat"),
    );
    const edited = fc.oneof(
      damages.map((edits) => `Edited. ${damaged(content, edits)}`),
      fc.tuple(seeds, odd).map(([at, value]) => content.replace(REST, () => JSON.stringify(replaced(rest, at, value)))),
    );
    const more = [
      reply("Done."),
      user("The newest request."),
      ...[1, 2, 3, 4, 5].flatMap((n) => toolStep(`m${n}`, [filler(500)])),
    ];
    await fc.assert(
      fc.asyncProperty(edited, fc.boolean(), async (text, grows) => {
        const { seen, ...outcome } = await sendBack(text, grows ? more : undefined);
        // An edit can make an item that the provider refuses. That is the provider's answer to give.
        expect(seen?.raw, outcome.text).toContain("The newest request.");
        if (grows) expect(seen?.tokens).toBeLessThan(2_500);
      }),
      runs(60),
    );
  });

  it.each([false, true])("gives back the very request that it was made for (plaintext: %s)", async (plaintext) => {
    const { t, fold } = await tenantWith(dialect, plaintext);
    const marks = ["<!-- foldgate:1 {} -->", ` <!-- foldgate:ledger cmp_${"0".repeat(32)} -->\n`, " -->", "</summary>"];
    const words = fc.tuple(awkwardText, fc.constantFrom("", "\r\n\r\n", ...marks)).map((pair) => pair.join(""));
    await fc.assert(
      fc.asyncProperty(words, words, words, async (summary, typed, tail) => {
        t.upstream.options.summary = `${SUMMARY} ${summary}`;
        const thread = [...longThread(2, 400), reply("Done."), user(typed), ...toolStep("a", [filler(600)])];
        const { content, swapped, sendBack } = await fold([...thread, reply("Done."), user(tail)]);
        const { seen, text } = await sendBack(content);
        expect(seen?.items.slice(0, swapped.length), text).toEqual(swapped);
      }),
      runs(15),
    );
  });
});
