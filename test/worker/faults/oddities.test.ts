// Input that is odd but ordinary gives the same result as clean input.
import { describe, expect, it } from "vitest";
import { sizeOf } from "../../support/objects.ts";
import {
  append,
  DIALECTS,
  filler,
  longThread,
  PATHS,
  reply,
  requestBody,
  toolStep,
  user,
} from "../../support/threads.ts";
import { createUpstream, type Dialect, SUMMARY } from "../../support/upstream/index.ts";
import { createTenant, json, send, serve, setUp, type TestTenant } from "../../support/worker.ts";
import { storedRows } from "../gateway/helpers.ts";
import { respell } from "./spelling.ts";

const POLICY = { trigger_tokens: 1_000 };
const itemsOf = (body: any): any[] => body.messages ?? body.input;

/** Sends a request that has to be folded, and returns its checkpoint's id. */
async function folded(t: TestTenant, to: Parameters<TestTenant["post"]>[0], body: unknown) {
  const response = await t.post(to, body);
  await json(response);
  expect(response.headers.get("x-foldgate-checkpoint")).toMatch(/^cmp_/);
  return response.headers.get("x-foldgate-checkpoint");
}

/** A tenant whose upstream takes any history, as some providers do. */
async function lenient() {
  const bodies: any[] = [];
  const upstream = createUpstream();
  const url = serve(async (request) => {
    const body: any = await request
      .clone()
      .json()
      .catch(() => ({}));
    return body.model === "main" && bodies.push(body) ? Response.json({}) : upstream.fetch(request);
  });
  return { bodies, ...(await createTenant(send, upstream, `${url}/v1`, POLICY)) };
}

function withImage(dialect: Dialect, data: string) {
  const url = `data:image/png;base64,${data}`;
  const images = {
    chat: { type: "image_url", image_url: { url } },
    responses: { type: "input_image", image_url: url },
    messages: { type: "image", source: { type: "base64", media_type: "image/png", data } },
  };
  return { role: "user", content: [images[dialect]] };
}

describe.each(DIALECTS)("in %s", (dialect) => {
  it("a base URL works with or without /v1 and a slash at its end", async () => {
    const upstream = createUpstream();
    const t = await createTenant(send, upstream, `${serve(upstream.fetch)}/v1/`, POLICY);
    const body = requestBody(dialect, longThread(4, 400));
    const path = PATHS[dialect].slice("/v1".length);
    const ids = new Set();
    for (const base of ["/v1", "", "/", "/v1/", "/v1/v1"]) ids.add(await folded(t, `${base}${path}` as any, body));
    ids.add(await folded(t, `/v1${path}/`, body));
    expect(ids.size).toBe(1);
    expect(new Set(upstream.requests.map(({ url }) => new URL(url).pathname))).toEqual(new Set([PATHS[dialect]]));
  });

  it("pretty, reordered and escaped JSON is the same history", async () => {
    const t = await setUp(POLICY);
    const body = requestBody(dialect, [...longThread(4, 400), reply("Größe 日本語 😀"), user("a/b \\ é")]);
    const id = await folded(t, dialect, body);
    for (const text of [JSON.stringify(body, null, 2), respell(body, 1), respell(body, 2)]) {
      expect(await folded(t, dialect, text)).toBe(id);
      expect(t.upstream.requests.at(-1)?.body).toEqual(t.upstream.requests[0].body);
    }
  });

  it("content as a string, an array or null is the same history", async () => {
    const t = await setUp(POLICY);
    const thread = [...longThread(2, 400), reply("Done."), user("Next."), ...toolStep("a", [filler(900)])];
    const body = requestBody(dialect, [...thread, reply("Done."), user("Last.")]);
    const id = await folded(t, dialect, body);
    for (const item of itemsOf(body)) {
      const [part, ...more] = Array.isArray(item.content) ? item.content : [];
      if (item.content === null) item.content = "";
      else if (typeof item.content === "string") item.content = [{ type: "text", text: item.content }];
      else if (part?.text && more.length === 0) item.content = part.text;
    }
    expect(await folded(t, dialect, body)).toBe(id);
  });

  it("a lone surrogate is kept in the tail and the archive, and is in no text that the gateway writes", async () => {
    const t = await setUp(POLICY);
    const thread = (half: string) => [
      ...longThread(1, 400),
      reply("Done."),
      user(`Keep needle ${half} whole.`),
      ...toolStep("a", [filler(1_200) + half]),
      reply("Done."),
      user(`Last ${half}`),
    ];
    const checkpoint = await folded(t, dialect, requestBody(dialect, thread("\ud83d")));
    const { raw } = t.upstream.requests[0];
    expect(raw.match(/.{5}\\ud83d/g)).toEqual(["Last \\ud83d"]);
    expect(t.upstream.summaryRequests[0].raw).not.toContain("\\ud83d");
    const { results } = await json(t.post("/v1/recall", { checkpoint, query: "needle" }));
    expect(results[0].text).toContain("Keep needle \ud83d whole.");
    expect(await folded(t, dialect, requestBody(dialect, thread("\ud83e")))).not.toBe(checkpoint);
  });

  it("an item of 10 MB is archived in rows that Cloudflare takes, folded and recalled", async () => {
    const t = await setUp();
    const huge = `${filler(1_250_000)}\nthe needle is here\n${filler(1_250_000)}`;
    const body = requestBody(dialect, [...longThread(1), ...toolStep("huge", [huge]), reply("Read."), user("Go on.")]);
    const checkpoint = await folded(t, dialect, body);
    expect(t.upstream.requests[0].raw).toContain(SUMMARY);
    expect(t.upstream.requests[0].tokens).toBeLessThan(20_000);
    const { results } = await json(t.post("/v1/recall", { checkpoint, query: "needle" }));
    expect(results[0].text).toContain("the needle is here");
    const largest = Math.max(...(await storedRows(t)).map(sizeOf));
    expect(largest).toBeGreaterThan(500_000);
    expect(largest).toBeLessThan(2_000_000);
  });

  it("300 images are folded, the newest stays, and the summarizer gets no base64", async () => {
    const t = await setUp();
    const body = requestBody(dialect, [user("Look at these.")]);
    for (let n = 0; n < 300; n++) {
      itemsOf(append(dialect, body, reply(`Next, ${n}.`))).push(withImage(dialect, `${n}iVBOR`.padEnd(20_000, "A")));
    }
    await folded(t, dialect, body);
    expect(t.upstream.requests[0].items.at(-1)).toEqual(itemsOf(body).at(-1));
    expect(t.upstream.requests[0].tokens).toBeLessThan(20_000);
    expect(t.upstream.summaryRequests.map(({ raw }) => raw.includes("iVBOR"))).toEqual([false]);
  });

  it("a call that was never answered does not hold back the cut, and one that waits is kept", async () => {
    const t = await lenient();
    const [abandoned] = toolStep("abandoned", ["-"]);
    const [waiting] = toolStep("waiting", ["-"]);
    const later = [1, 2, 3].flatMap((n) => toolStep(`later${n}`, [filler(500)]));
    const body = requestBody(dialect, [...longThread(1), abandoned, user("Stop. Do this."), ...later, waiting]);
    await folded(t, dialect, body);
    expect(itemsOf(t.bodies[0]).at(-1)).toEqual(itemsOf(body).at(-1));
    expect(JSON.stringify(t.bodies[0])).not.toMatch(/call_abandoned|call_later1/);
  });

  it("calls that all have one id are folded step by step", async () => {
    const t = await lenient();
    const steps = [1, 2, 3, 4].flatMap((n) => toolStep(0, [filler(300, `first ${n}`), filler(100, `second ${n}`)]));
    const body = JSON.parse(
      JSON.stringify(requestBody(dialect, [user("Go."), ...steps])).replaceAll("call_0_1", "call_0_0"),
    );
    await folded(t, dialect, body);
    const step = (itemsOf(body).length - 1) / 4;
    const sent = itemsOf(t.bodies[0]).slice(1);
    expect([sent.length, sent.slice(-step)]).toEqual([2 * step, itemsOf(body).slice(-step)]);
    // The carrier is the step before, and each of its results keeps its own text.
    expect(JSON.stringify(sent.slice(0, step))).toMatch(/"first 3 0:.*"second 3 0:/);
  });
});

it("keeps every digit of an integer past 2^53 in a message that it rewrites, going up and coming down", async () => {
  const big = '{"id":1234567890123456789}';
  const withBig = (value: unknown) => JSON.stringify(value).replaceAll('{"cmd":"cat src/part_big_0.ts"}', big);
  const call = { type: "tool_use", id: "next", name: "shell", input: { cmd: "cat src/part_big_0.ts" } };
  const t = await setUp(POLICY);
  t.upstream.reply(() => new Response(withBig({ role: "assistant", content: [call] })));
  const thread = [...longThread(4, 400), ...toolStep("big", ["Found."], "This thinking goes at the swap.")];
  const body = requestBody("messages", thread, {
    model: "claude-opus-5-5",
    context_management: { edits: [{ type: "compact_20260112" }] },
  });
  const answer = await (await t.post("messages", withBig(body))).text();
  expect(answer).toContain('"type":"compaction"');
  expect.soft(answer).toContain(big);
  expect(t.upstream.requests[0].raw).toContain(big);
});
