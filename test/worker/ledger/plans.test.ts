// The agent's plan and its to-do list.
import { describe, expect, it } from "vitest";
import type { Entry } from "../../support/threads.ts";
import { expectInOrder, folded, type Sender, thread } from "./folding.ts";
import { claude, step, told } from "./steps.ts";

describe("the to-do list", () => {
  const LIST = "The agent's to-do list";
  const plan = (status: string) => step("update_plan", { plan: [{ step: "Port the parser", status }] }, "Plan updated");

  it("is the latest one", async () => {
    const fold = await thread("codex");
    await fold([plan("pending")]);
    expect((await fold([plan("completed")])).list(LIST)).toEqual(['[completed] "Port the parser"']);
  });

  it("holds tasks that are made and updated one at a time", async () => {
    const fold = await thread();
    await fold([step("TaskCreate", { subject: "Write docs" }, "Task #7 created successfully")]);
    const { list } = await fold([step("TaskUpdate", { taskId: "7", status: "in_progress" }, "Updated task #7 status")]);
    expect(list(LIST)).toEqual(['#7 [in_progress] "Write docs"']);
  });

  const todos = [{ id: "a", content: "更新证书", status: "pending" }];
  const task = { description: "Count loggers", prompt: "Count them", subagent_type: "general" };

  it.each<[Sender, Entry[], Entry[], string]>([
    [
      "hermes",
      step("todo", { todos }, { todos }),
      step("delegate_task", { tasks: [{ goal: "Count loggers" }] }, { results: [{ summary: "Two." }] }),
      '#a [pending] "更新证书"',
    ],
    [
      "claude",
      step("TodoWrite", { todos }, "Todos have been modified successfully."),
      [...step("Task", task, "Two."), ...step("mcp__board__list_todos", { todos: [] }, "[]")],
      '[pending] "更新证书"',
    ],
    [
      "opencode",
      step("todowrite", { todos }, JSON.stringify(todos, null, 2)),
      [
        ...step("task", task, "Two."),
        ...step("todowrite", { todos: [] }, "The todowrite tool was called with invalid arguments"),
      ],
      '[pending] "更新证书"',
    ],
    [
      "codex",
      plan("pending"),
      step("update_plan", { plan: [] }, "update_plan is not allowed in Plan mode"),
      '[pending] "Port the parser"',
    ],
  ])("of %s outlasts calls that only resemble an update", async (sender, listed, later, entry) => {
    expect((await folded(sender, listed, later)).list(LIST)).toEqual([entry]);
  });

  it("is not shown once an update's result was cleared, since the list may have changed", async () => {
    const cleared = step("TodoWrite", { todos: [] }, "[Old tool result content cleared]");
    const listed = step("TodoWrite", { todos }, "Todos have been modified successfully.");
    expect((await folded("claude", listed, cleared)).list(LIST)).toEqual([]);
  });
});

describe("a plan", () => {
  const PLAN = "The agent's latest plan";
  const propose = (plan: string, result: string) => step("ExitPlanMode", { plan }, result);

  it("that the user rejected stands as a refused call, and the approved one stays the plan", async () => {
    const { list, record } = await folded(
      "claude",
      propose("Add an index.", "User has approved your plan."),
      propose("Rewrite it all in Rust.", claude.rejection()),
      told("Measure first."),
    );
    expect(list(PLAN)).toEqual(['item 3: "Add an index."']);
    expectInOrder(record, 'refused>ExitPlanMode {"plan":"Rewrite it all in Rust."}', "Measure first.");
  });

  it.each([
    [claude.rejection("Zu früh."), " refused"],
    ["[Old tool result content cleared]", ' outcome="not seen"'],
  ])("is none where the result is %j", async (result, outcome) => {
    const { list, record } = await folded("claude", propose("Drop the cache.", result));
    expect(list(PLAN)).toEqual([]);
    expect(record).toContain(`<tool item=3${outcome}>ExitPlanMode {"plan":"Drop the cache."}</tool>`);
  });
});
