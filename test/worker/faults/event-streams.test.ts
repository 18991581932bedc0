import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { EventSplitter, eventData } from "../../../src/base/events.ts";
import { readReply } from "../../model/worker/replies.ts";
import { DIALECTS, longThread, requestBody } from "../../support/threads.ts";
import { createUpstream, type Dialect, SUMMARY } from "../../support/upstream/index.ts";
import { createTenant, send, serve } from "../../support/worker.ts";
import { runs } from "./runs.ts";
import { anyJson, chooser, damaged, damages, replaced } from "./spelling.ts";

const seeds = fc.noBias(fc.nat());
const TEXT = "Größe 日本語 😀\n\ndata: [DONE]\r\n";

function split(bytes: Uint8Array, seed: number, longest: number) {
  const choose = chooser(seed);
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1)?.length ?? 0) {
    chunks.push(bytes.subarray(at, at + 1 + choose(longest)));
  }
  return chunks;
}

it("cuts a stream into the same events wherever it is split", async () => {
  const line = fc.string({ unit: "grapheme", minLength: 1 }).map((text) => `x${text.replace(/[\r\n]/g, "")}`);
  const stream = fc.array(fc.record({ lines: fc.array(line, { maxLength: 3 }), end: fc.constantFrom("\n", "\r\n") }));
  await fc.assert(
    fc.property(stream, seeds, fc.integer({ min: 1, max: 9 }), (events, seed, longest) => {
      const texts = events.map(({ lines, end }) => [": ping", ...lines.map((each) => `data: ${each}`), end].join(end));
      const splitter = new EventSplitter();
      const found = split(Buffer.from(`${texts.join("")}data: ha`), seed, longest).flatMap((each) =>
        splitter.push(each),
      );
      expect(found.map(String)).toEqual(texts);
      expect(found.map(eventData)).toEqual(events.map(({ lines }) => lines.join("\n")));
      expect(String(splitter.rest())).toBe("data: ha");
    }),
    runs(300),
  );
});

/** A tenant whose upstream's streams, the summarizer's too, pass through `rewrite`. */
async function rewriting(dialect: Dialect) {
  const upstream = createUpstream({
    reply: { text: TEXT, reasoning: TEXT, calls: [{ name: "shell", args: { cmd: TEXT } }] },
    summary: `${SUMMARY} 日本語 😀`,
  });
  const state = { sent: Buffer.alloc(0), rewrite: (_: string): Uint8Array[] => [] };
  const url = serve(async (request) => {
    const response = await upstream.fetch(request);
    const chunks = state.rewrite(await response.text());
    state.sent = Buffer.concat(chunks);
    return new Response((ReadableStream as any).from(chunks), response);
  });
  const t = await createTenant(send, upstream, `${url}/v1`, { trigger_tokens: 1_000 });
  const wish = dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }];
  /** With a swap, the reply is amended with a summary item. */
  const post = async (swaps: boolean) => {
    const fields = { stream: true, context_management: wish };
    const body = requestBody(dialect, longThread(swaps ? 4 : 1, 400), fields);
    const response = await t.post(dialect, body, { "x-foldgate-thread": crypto.randomUUID() });
    expect(response.status).toBe(200);
    return Buffer.from(await response.arrayBuffer());
  };
  return { upstream, state, post };
}

describe.each(DIALECTS)("a %s stream", (dialect) => {
  const framings = fc.constantFrom<(text: string) => string>(
    (text) => text,
    (text) => text.replaceAll("\n", "\r\n"),
    (text) => text.replace(/^data: /gm, "data:"),
    (text) => `: PROCESSING\n\n${text.replaceAll("\n\n", "\n\n: ping\n\n\n")}`,
  );

  it("arrives whole however it is framed and split, and so does a summary", async () => {
    const { upstream, state, post } = await rewriting(dialect);
    await fc.assert(
      fc.asyncProperty(framings, seeds, fc.constantFrom(3, 60, 2_000), async (frame, seed, longest) => {
        state.rewrite = (text) => split(Buffer.from(frame(text)), seed, longest);
        expect((await post(false)).equals(state.sent)).toBe(true);
        const amended = readReply(dialect, String(await post(true)));
        expect(amended?.summary).toBeDefined();
        expect(amended?.items).toEqual(readReply(dialect, String(state.sent))?.items);
        expect(JSON.stringify(amended?.items)).toContain("日本語");
        expect(JSON.stringify(upstream.requests.at(-1)?.items)).toContain(`${SUMMARY} 日本語 😀`);
      }),
      runs(10),
    );
  });

  it("ends, and passes as it is when nothing is amended, whatever bytes are damaged", async () => {
    const { state, post } = await rewriting(dialect);
    await fc.assert(
      fc.asyncProperty(damages, seeds, async (edits, seed) => {
        state.rewrite = (text) => split(damaged(text, edits), seed, 500);
        expect((await post(false)).equals(state.sent)).toBe(true);
        await post(true);
      }),
      runs(20),
    );
  });

  it("loses no event when one holds a value of the wrong type", async () => {
    const { state, post } = await rewriting(dialect);
    const count = (bytes: Buffer) => String(bytes).match(/^data: /gm)?.length ?? 0;
    await fc.assert(
      fc.asyncProperty(seeds, anyJson, async (at, value) => {
        const edit = (_: string, json: string) => `data: ${JSON.stringify(replaced(JSON.parse(json), at, value))}`;
        state.rewrite = (text) => [Buffer.from(text.replace(/^data: (\{.*)/gm, edit))];
        expect(count(await post(true))).toBeGreaterThanOrEqual(count(state.sent));
      }),
      runs(20),
    );
  });
});
