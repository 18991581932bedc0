// What earlier releases stored and handed out is folded further, and keeps its order and its numbers.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CLIENTS, type ClientName, historyOf, WORDS, work } from "../../fixtures/clients.ts";
import { readStory, unpackState } from "../../fixtures/fixture.ts";
import { startServe } from "../../soak/serve.ts";
import { numberOf, sequenceOf } from "../../support/passages.ts";
import { adminOf, callerOf, json, startUpstream, UPSTREAM_KEY } from "../../support/process.ts";
import { append, filler, reply, requestBody, toolStep, user } from "../../support/threads.ts";
import type { Seen } from "../../support/upstream/index.ts";

const FIXTURES = join(import.meta.dirname, "../../fixtures");
const named = (kind: string) => readdirSync(FIXTURES).filter((name) => name.startsWith(kind));

/** Today's gateway on a fixture's state, for the tests of one `describe`. */
function useFixture(name: string) {
  const story = readStory(join(FIXTURES, name));
  const home = mkdtempSync(join(tmpdir(), "foldgate-fixture-"));
  let gateway: Awaited<ReturnType<typeof startServe>>;
  let upstream: Awaited<ReturnType<typeof startUpstream>>;
  const caller = callerOf((path, init) => gateway.send(path, init), story.key);
  const admin = (method: string, path: string, body?: unknown) =>
    json(adminOf(gateway.send)(method, `/tenants/${story.tenant}${path}`, body));
  beforeAll(async () => {
    unpackState(join(FIXTURES, name), home);
    [gateway, upstream] = await Promise.all([startServe(home), startUpstream()]);
    const policy = { ...(await admin("GET", "")).policy, trigger_tokens: 8_000 };
    await admin("PUT", "", { upstreams: [{ name: "main", url: upstream.url, key: UPSTREAM_KEY }], policy });
  });
  afterAll(async () => {
    await gateway?.kill();
    upstream?.close();
    rmSync(home, { recursive: true });
  });
  async function send(...request: Parameters<typeof caller.post>) {
    const response = await caller.post(...request);
    const answer = await json(response);
    expect(upstream.rejections).toEqual([]);
    const { items } = upstream.requests.at(-1) ?? ({} as Seen);
    return { answer, items, checkpoint: response.headers.get("x-foldgate-checkpoint") };
  }
  const recalled = async (checkpoint: string | null, item?: number) =>
    (await json(caller.post("/v1/recall", { checkpoint, item }))).results[0].text;
  return { story, admin, send, recalled };
}

const orderOf = (items: any[], ...phrases: string[]) =>
  sequenceOf(items, ...phrases).map((found) => found.replace(/^\w+: /, ""));

describe.each(named("format-"))("the fixture %s", (name) => {
  const { story, send, recalled } = useFixture(name);
  const starts = [
    ...story.threads.map(({ dialect, id, body }) => ({ dialect, from: "checkpoint", id, body })),
    ...story.items.map(({ dialect, form, entry }) => ({
      dialect,
      from: `${form} item`,
      id: crypto.randomUUID(),
      body: requestBody(dialect, [], { [dialect === "responses" ? "input" : "messages"]: [entry] }),
    })),
  ];

  it.each(starts)("is folded twice more from its $dialect $from", async ({ dialect, id, body }) => {
    const phrases = ["Fix the build.", story.request];
    const numbers = [];
    for (const round of [1, 2]) {
      const [answer, request] = [`Answer ${round} is given.`, `Request ${round} is made.`];
      const steps = Array.from({ length: 18 }, (_, n) => toolStep(`${round}_${n}`, [filler(1_000)])).flat();
      append(dialect, body, reply(answer), user(request), ...steps);
      for (const item of body.input ?? []) if (item.call_id && item.id) item.id = `fc_${item.call_id}`;
      phrases.push(answer, request);
      const { items, checkpoint } = await send(dialect, body, { "x-foldgate-thread": id });
      expect(orderOf(items, ...phrases)).toEqual(phrases);
      numbers.push(numberOf(items, story.request));
      expect(await recalled(checkpoint, numbers.at(-1))).toBe(story.request);
    }
    expect(numbers[1]).toBe(numbers[0]);
  });
});

describe.each(named("clients-"))("the fixture %s", (name) => {
  const { story, admin, send, recalled } = useFixture(name);
  const threads = story.threads as unknown as { client: ClientName; id: string; checkpoint: string; item?: object[] }[];
  const { task, question, yes, deed, rule, output } = WORDS;
  const ORDER = [rule, task, question, yes, deed];

  it("has its archives read in their clients' wording, before any request names the client", async () => {
    const { data } = await admin("POST", "/threads/search", { reason: "A test" });
    expect(data.map(({ title }: any) => title)).toEqual(threads.map(() => task));
  });

  it.each(threads)("goes on from the checkpoint of $id, in a valid shape", async ({ client, id, checkpoint, item }) => {
    const { dialect, headers, body, run } = CLIENTS[client];
    const history = item ? [...item, ...work(client, "second")] : historyOf(client);
    const sent = await send(dialect, body([...history, ...run("more", "make", "Built.")]), headers(id));
    expect(sent.checkpoint).toBe(checkpoint);
    expect(orderOf(sent.items, ...ORDER).filter((phrase) => phrase !== deed)).toEqual(ORDER.slice(0, -1));
  });

  const ways = threads.flatMap((thread) => [
    { ...thread, from: "checkpoint" },
    ...(thread.item ? [{ ...thread, from: "item" }] : []),
  ]);
  it.each(ways)("is folded three more times from the $from of $id", async ({ client, id, item, from }) => {
    const { dialect, headers, body, say, ask, held } = CLIENTS[client];
    const post = (items: object[]) => send(dialect, body(items), headers(id));
    let history = item ? [...item, ...(from === "item" ? [] : work(client, "second"))] : historyOf(client);
    async function fold(...more: object[]) {
      history.push(...more);
      if (item) history = held((await post([...history, ask])).answer);
      const sent = await post(history);
      expect(orderOf(sent.items, ...ORDER)).toEqual(ORDER);
      expect(sequenceOf(sent.items, output)).toEqual([`tool: ${output}`]);
      return sent;
    }
    await fold(...work(client, "third"));
    await fold(...work(client, "fourth"));
    const { items, checkpoint } = await fold(
      say("assistant", "All tidy."),
      say("user", "Next."),
      ...work(client, "fifth"),
    );
    expect([question, yes, deed].map((phrase) => numberOf(items, phrase))).toEqual([5, 6, 8]);
    expect([await recalled(checkpoint, 6), await recalled(checkpoint, numberOf(items, "All tidy."))]).toEqual([
      yes,
      "All tidy.",
    ]);
  });
});
