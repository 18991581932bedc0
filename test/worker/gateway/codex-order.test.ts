// A Codex thread keeps its order and its roles through the summary items that it holds.
import { describe, expect, it } from "vitest";
import { allText, numberOf, sequenceOf } from "../../support/passages.ts";
import { filler } from "../../support/threads.ts";
import { json, setUp } from "../../support/worker.ts";
import { count, last } from "./helpers.ts";

const CODEX = { originator: "codex_cli_rs", "thread-id": "work" };
let ids = 0;
const message = (role: string, text: string) => ({
  type: "message",
  id: `msg_${ids++}`,
  role,
  content: [{ type: role === "assistant" ? "output_text" : "input_text", text }],
});
const unasked = (name: string, output: string) => ({ type: "function_call_output", id: `fco_${ids++}`, name, output });

function run(cmd: string, output = "") {
  const call_id = `call_${ids++}`;
  const result = `Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n${output}`;
  return [
    { type: "function_call", call_id, name: "exec_command", arguments: JSON.stringify({ cmd }) },
    { type: "function_call_output", call_id, output: result },
  ];
}

const work = (steps = 6) => Array.from({ length: steps }, () => run(`make part${ids}`, filler(400, "built"))).flat();
const PROMPT = "You are the parent agent.";
const context = () => [
  message("developer", "<permissions instructions>\nThe parent may write.\n</permissions instructions>"),
  message("user", "<environment_context>\n  <cwd>/repo</cwd>\n</environment_context>"),
];

async function start(...opening: object[]) {
  const t = await setUp({ trigger_tokens: 40_000, tail_tokens: 500 });
  const prompt = message("developer", PROMPT);
  let input: any[] = [prompt, ...context(), ...opening];
  const post = (items: object[], headers = {}) =>
    json(t.post("responses", { model: "main", store: false, input: items }, { ...CODEX, ...headers }));
  return {
    t,
    post,
    add: (...items: object[]) => void input.push(...items),
    /** Codex goes on from its prompt, fresh context, the messages that it retains, and the item. */
    async compact(...retained: object[]) {
      const { output } = await post([...input, { type: "compaction_trigger" }]);
      input = [prompt, ...retained.filter(({ role }: any) => role === "developer"), ...context()];
      input.push(...retained.filter(({ role }: any) => role !== "developer"), ...output);
      return output[0];
    },
    async send() {
      await post(input);
      expect(t.upstream.rejections).toEqual([]);
      return last(t).items;
    },
  };
}

it("a yes stands between its question and its deed, and keeps its number, through three summary items", async () => {
  const [task, yes] = [message("user", "Tidy up."), message("user", "Yes, delete it.")];
  const codex = await start(task, message("assistant", "May I delete old.txt?"), yes, ...run("rm old.txt"), ...work());
  const phrases = ["May I delete old.txt?", "Yes, delete it.", "rm old.txt"];
  const order = (items: any[]) => sequenceOf(items, ...phrases).map((found) => found.replace(/^\w+: /, ""));
  for (const _ of [1, 2]) {
    await codex.compact(task, yes);
    const items = await codex.send();
    expect(order(items)).toEqual(phrases);
    // In mid-turn the request is a message of its own.
    expect([items.filter(({ id }) => id === yes.id).length, numberOf(items, phrases[1])]).toEqual([1, undefined]);
    codex.add(...work());
  }
  const next = message("user", "Now the docs.");
  codex.add(message("assistant", "All tidy."), next, ...work());
  await codex.compact(task, yes, next);
  const items = await codex.send();
  expect(order(items)).toEqual(phrases);
  // The permissions are part of the prompt, so the environment is item 1. Each `work` is twelve items.
  expect([...phrases, "All tidy."].map((phrase) => numberOf(items, phrase))).toEqual([3, 4, 6, 43]);
  const checkpoint = /cmp_\w+/.exec(allText(items))?.[0];
  const recalled = async (item: number) =>
    (await json(codex.t.post("/v1/recall", { checkpoint, item }))).results[0].text;
  expect([await recalled(4), await recalled(43)]).toEqual([phrases[1], "All tidy."]);
});

describe.each([true, false])("a goal's objective, which Codex resends: %s", (resends) => {
  it("stays a result of its own, once and before the work for it, until a newer one comes", async () => {
    const [hello, goal] = [message("user", "Hello."), unasked("goal_objective", "Publish the package.")];
    const codex = await start(hello, message("assistant", "Good morning."), goal, ...run("npm publish"), ...work());
    for (const _ of [1, 2]) {
      await codex.compact(hello, ...(resends ? [goal] : []));
      const items = await codex.send();
      expect(items.filter(({ name }) => name === "goal_objective")).toEqual([goal]);
      const order = ["user: Good morning.", "tool: Publish the package.", "user: npm publish"];
      expect(sequenceOf(items, "Good morning.", "Publish the package.", "npm publish")).toEqual(order);
      codex.add(...work());
    }
    const newer = unasked("goal_objective", "Write the release notes.");
    codex.add(message("assistant", "Published."), newer, ...work());
    await codex.compact(hello, ...(resends ? [newer] : []));
    const items = await codex.send();
    expect(items.filter(({ name }) => name === "goal_objective")).toEqual([newer]);
    expect(sequenceOf(items, "Publish the package.")).not.toContain("user: Publish the package.");
  });
});

it("a developer message and an app's text that Codex resends before the item go upstream once", async () => {
  const own = [message("developer", "<app>The app's state.</app>"), unasked("page", "Words of a web page.")];
  const task = message("user", "Look at the page.");
  const codex = await start(...own, task, ...work());
  for (const _ of [1, 2]) {
    await codex.compact(...own, task);
    const phrases = ["The app's state.", "Words of a web page.", "Look at the page.", "<cwd>", "The parent may write."];
    expect(sequenceOf(await codex.send(), ...phrases).sort()).toEqual([
      "system: The app's state.",
      "system: The parent may write.",
      "tool: Words of a web page.",
      "user: <cwd>",
      "user: Look at the page.",
    ]);
    codex.add(...work());
  }
});

it("permissions and a directory that change straight after a compaction reach the model, as the newest", async () => {
  const task = message("user", "Look around.");
  const codex = await start(task, ...work());
  await codex.compact(task);
  codex.add(
    message("developer", "<permissions instructions>\nThe parent may only read.\n</permissions instructions>"),
    message("user", "<environment_context>\n  <cwd>/other</cwd>\n</environment_context>"),
    message("user", "Go on."),
  );
  const items = await codex.send();
  expect(sequenceOf(items, "may write", "may only read").at(-1)).toBe("system: may only read");
  expect(sequenceOf(items, "<cwd>/repo", "<cwd>/other")).toEqual(["user: <cwd>/other"]);
});

it.each(["before", "after"])("the reviewer, whose prompt is %s its parent's item, gets only its own", async (place) => {
  const tools = (name: string) => ({
    type: "additional_tools",
    role: "developer",
    tools: [{ type: "function", name }],
  });
  const codex = await start(message("user", "Never push."), ...work(), tools("parents_tool"), ...work());
  const item = await codex.compact();
  const own = [tools("reviewers_tool"), message("developer", "You judge one action.")];
  const request = message("user", "May the agent run git push?");
  const input = [...(place === "before" ? [...own, item] : [item, ...own]), request];
  await codex.post(input, { "thread-id": "review", "x-openai-subagent": "guardian" });

  const { items, raw } = last(codex.t);
  expect([items.slice(0, 2), items.at(-1), codex.t.upstream.rejections]).toEqual([own, request, []]);
  expect([PROMPT, "The parent may write.", "parents_tool"].map((text) => count(raw, text))).toEqual([0, 0, 0]);
  expect(sequenceOf(items, "Never push.", "<foldgate_checkpoint")).toEqual([
    "user: Never push.",
    "user: <foldgate_checkpoint",
  ]);
  expect(new Set(sequenceOf(items, "built 0:"))).toEqual(new Set(["tool: built 0:"]));
});
