// A sub-agent is open work until it reports, and its report is a tool's output.
import { expect, it } from "vitest";
import { DIALECTS, type Entry, reply, user } from "../../support/threads.ts";
import { folded, type Sender, type Sent, thread } from "./folding.ts";
import { step, told } from "./steps.ts";

const REPORT = `Error handling is sound.\n${Array.from({ length: 40 }, (_, n) => `${n + 1}. Finding about handler${n}.`).join("\n")}`;
const task = { description: "Review locks", prompt: "Review the locks", subagent_type: "general" };
const launched = () => step("Agent", task, "Async agent launched successfully.\nagentId: a7f (internal)");
const spawned = () => step("spawn_agent", { message: "Review locks" }, { agent_id: "a7f", nickname: "N" });
const waited = (completed: string) =>
  step("wait_agent", { targets: ["a7f"] }, { status: { a7f: { completed } }, timed_out: false });
const tagged = (state: string, text: string) =>
  `<task id="ses_1" state="${state}">\n<task_result>\n${text}\n</task_result>\n</task>`;

function expectReport({ record, block, spoken, list }: Sent, about = ': "Review locks"') {
  const item = new RegExp(`<tool item=(\\d+)>A sub-agent's report${about}</tool>`).exec(record)?.[1];
  expect(block).toContain(`<tool item=${item}>→ ${REPORT}</tool>`);
  expect([spoken.includes("Finding"), list("Open work")]).toEqual([false, []]);
}

it.each<[Sender, string, Entry[], Entry[]]>([
  [
    "claude",
    "task a7f",
    launched(),
    told(
      `<task-notification>\n<task-id>a7f</task-id>\n<status>completed</status>\n<summary>Agent "Review locks" completed</summary>\n<result>${REPORT}</result>\n</task-notification>\nFull transcript available at: /tmp/a7f`,
    ),
  ],
  [
    "claude",
    "task a7f",
    launched(),
    step(
      "TaskOutput",
      { task_id: "a7f" },
      `<task_type>local_agent</task_type>\n<status>completed</status>\n<output>\n${REPORT}\n</output>`,
    ),
  ],
  ["codex", "sub-agent a7f", spawned(), waited(REPORT)],
  [
    "codex",
    "sub-agent a7f",
    spawned(),
    told(
      `<subagent_notification>\n${JSON.stringify({ agent_path: "a7f", status: { completed: REPORT } })}\n</subagent_notification>`,
    ),
  ],
  [
    "opencode",
    "task ses_1",
    step("task", task, tagged("running", "It is working.")),
    told(tagged("completed", REPORT)),
  ],
  [
    "hermes",
    "delegation deleg_1",
    step("delegate_task", { goal: "Review locks" }, { status: "dispatched", delegation_id: "deleg_1" }),
    told(`[ASYNC DELEGATION COMPLETE — deleg_1]\nOriginal goal: Review locks\n--- RESULT ---\n${REPORT}`),
  ],
])("of %s runs as %s until its report comes (%#)", async (sender, handle, start, end) => {
  const fold = await thread(sender);
  expect((await fold([start])).list("Open work")).toEqual([
    `item 3: "Review locks" was running, as ${handle}, when last seen at item 3`,
  ]);
  expectReport(await fold([end]));
});

it("of Codex ends with its final answer", async () => {
  const fold = await thread("codex");
  fold.work.add(...step("spawn_agent", { message: "Review locks" }, { task_name: "/root/locks" }));
  const text = `Message Type: FINAL_ANSWER\nTask name: /root\nSender: /root/locks\nPayload:\n${REPORT}`;
  fold.work.body.input.push({ type: "agent_message", content: [{ type: "input_text", text }] });
  expectReport(await fold([reply("Read."), user("Go on.")]));
});

it.each<[Sender, Entry[]]>([
  ["opencode", step("task", task, tagged("completed", REPORT))],
  ["hermes", step("delegate_task", { goal: "Review locks" }, { results: [{ summary: REPORT }] })],
])("that %s waits for has its report kept whole", async (sender, call) => {
  expectReport(await folded(sender, call));
});

it.each(DIALECTS)("has not failed because its report speaks of errors, in %s", async (dialect) => {
  const call = step("Task", task, `${REPORT}\nagentId: a7f (to resume)\n<usage>total_tokens: 9</usage>`);
  expectReport(await (await thread("claude", { dialect }))([call]));
});

it("has its second report kept too", async () => {
  const sent = await folded("codex", spawned(), waited("First."), waited(REPORT));
  expectReport(sent, "");
  expect(sent.block).toContain("→ First.</tool>");
});
