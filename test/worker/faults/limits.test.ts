import { gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { DIALECTS, PATHS, requestBody, user } from "../../support/threads.ts";
import { json, send, setUp } from "../../support/worker.ts";

const MIB = 2 ** 20;
const nested = (depth: number): unknown => (depth === 0 ? 0 : [nested(depth - 1)]);

async function expectRefusal(pending: Promise<Response>, status: number, words: string) {
  const response = await pending;
  const { error } = (await response.json()) as any;
  expect([response.status, error?.message]).toEqual([status, expect.stringContaining(words)]);
}

describe.each(DIALECTS)("the limits of a %s request", (dialect) => {
  const field = dialect === "responses" ? "input" : "messages";
  const withItem = (extra: unknown) => requestBody(dialect, [], { [field]: [{ role: "user", content: "Hi.", extra }] });
  const withFields = (count: number) => {
    const body = requestBody(dialect, [user("Hi.")]);
    for (let n = Object.keys(body).length; n < count; n++) body[`field${n}`] = n;
    return body;
  };

  it.each([
    ["nesting in an item", 256, (depth: number) => withItem(nested(depth - 1)), "nested more than 256 deep"],
    ["nesting in a field", 256, (depth: number) => ({ ...withItem(0), extra: nested(depth) }), "more than 256 deep"],
    [
      "values in an item",
      500_000,
      (count: number) => withItem(Array(count - 3).fill(0)),
      "more than 500000 JSON values",
    ],
    ["fields", 1_000, withFields, "at most 1000 fields"],
    ["the model's name", 200, (length: number) => ({ ...withItem(0), model: "m".repeat(length) }), "model: "],
  ])("take %s up to %d, and name that limit past it", async (_, limit, make, words) => {
    const t = await setUp();
    await json(t.post(dialect, make(limit)));
    await expectRefusal(t.post(dialect, make(limit + 1)), 400, words);
    expect(t.upstream.requests).toHaveLength(1);
  });

  it("take a thread id of up to 256 characters", async () => {
    const t = await setUp();
    const post = (length: number) => t.post(dialect, withItem(0), { "x-foldgate-thread": "t".repeat(length) });
    await json(post(256));
    await expectRefusal(post(257), 400, "x-foldgate-thread: at most 256 characters");
  });
});

it("takes 100,000 items, and refuses one more", async () => {
  const t = await setUp({ trigger_tokens: 2_000 });
  const messages = (count: number) =>
    Array.from({ length: count }, (_, n) => ({ role: n % 2 ? "user" : "assistant", content: "ok" }));
  const post = (count: number) => t.post("chat", { model: "main", messages: messages(count) });
  await json(post(100_000));
  expect(t.upstream.requests[0].tokens).toBeLessThan(2_000);
  await expectRefusal(post(100_001), 400, "at most 100000 items");
});

it("takes a body of 32 MiB and no more, however it is sent", async () => {
  const t = await setUp({}, { record: false });
  const padded = (size: number) => {
    const bytes = Buffer.alloc(size, " ");
    bytes.write(JSON.stringify(requestBody("chat", [user("Hi.")])));
    return bytes;
  };
  const streamed = (bytes: Buffer) =>
    send(PATHS.chat, {
      method: "POST",
      headers: { authorization: `Bearer ${t.key}` },
      body: (ReadableStream as any).from([bytes.subarray(0, MIB), bytes.subarray(MIB)]),
    });
  const ways = [
    (bytes: Buffer) => t.post("chat", bytes),
    (bytes: Buffer) => t.post("chat", gzipSync(bytes), { "content-encoding": "gzip" }),
    (bytes: Buffer) => t.post("chat", zstdCompressSync(bytes), { "content-encoding": "zstd" }),
    streamed,
  ];
  for (const post of ways) {
    await json(post(padded(32 * MIB)));
    await expectRefusal(post(padded(32 * MIB + 1)), 413, "over 32 MiB");
  }
});

it.each([
  ["gzip", gzipSync],
  ["zstd", zstdCompressSync],
])("refuses a %s body that is cut short", async (encoding, compress) => {
  const t = await setUp();
  const bytes = compress(JSON.stringify(requestBody("chat", [user("Hi.")]))).subarray(0, -9);
  await expectRefusal(t.post("chat", bytes, { "content-encoding": encoding }), 400, `not valid ${encoding}`);
});

it("refuses a policy past its limits, and keeps the one in force", async () => {
  const t = await setUp();
  const patch = (policy: object) => t.admin("PATCH", "/policy", policy);
  const rules = (count: number) => Array.from({ length: count }, (_, n) => ({ match: `model-${n}`, trigger: 5_000 }));
  await json(patch({ instructions: "i".repeat(16_384), reminder: "r".repeat(4_000), models: rules(100) }));
  const inForce = await json(t.admin("GET", "/policy"));
  await expectRefusal(patch({ instructions: "i".repeat(16_385) }), 400, "instructions");
  await expectRefusal(patch({ reminder: "r".repeat(4_001) }), 400, "reminder");
  await expectRefusal(patch({ models: rules(101) }), 400, "models");
  await expectRefusal(patch({ summarizers: Array(11).fill({ model: "cheap" }) }), 400, "summarizers");
  await expectRefusal(patch({ reminder: "r".repeat(MIB) }), 413, "over 1 MiB");
  await expectRefusal(t.admin("PATCH", "/policy", `{"auxiliary":${'{"a":'.repeat(1e5)}0${"}".repeat(1e5)}}`), 400, "");
  expect(await json(t.admin("GET", "/policy"))).toEqual(inForce);
});
