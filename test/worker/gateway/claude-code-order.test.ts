// What Claude Code tells its model about its surroundings is there once after a fold, and the newest version last.
import { describe, expect, it } from "vitest";
import { sequenceOf } from "../../support/passages.ts";
import { filler } from "../../support/threads.ts";
import { json, setUp } from "../../support/worker.ts";
import { call, said, text } from "./anthropic-histories.ts";
import { last } from "./helpers.ts";

const ASK = text("CRITICAL: Respond with TEXT ONLY. Write a <summary>.");
const PREAMBLE = "This session is being continued from a previous conversation.\n\nSummary:\n";
let calls = 0;

function bash(command: string, content: string) {
  const id = `toolu_${calls++}`;
  return [
    said("assistant", call(id, { name: "Bash", input: { command } })),
    said("user", { type: "tool_result", tool_use_id: id, content }),
  ];
}

const work = (steps = 6) => Array.from({ length: steps }, () => bash(`make part${calls}`, filler(400, "built"))).flat();
const reminder = (words: string) => text(`<system-reminder>\n${words}\n</system-reminder>`);
const rules = reminder(
  `Contents of /repo/CLAUDE.md (project instructions):\n\nIndent with tabs.\n${filler(3_000, "rule")}`,
);
const gitStatus = (branch: string) => reminder(`# gitStatus\nCurrent branch: ${branch}`);
const ENVIRONMENT =
  "# Environment\nYou have been invoked here:\n - Primary working directory: /repo\n - Platform: linux";
const entry = (...pieces: string[]) => said("system", text(pieces.join("\n\n")));
const date = (day: number) => `Today's date is 2027-01-0${day}.`;
const opening = () => [said("user", rules, gitStatus("first"), text("Fix the build.")), entry(ENVIRONMENT, date(1))];

async function start(policy: object) {
  const t = await setUp(policy);
  const post = (messages: object[]) =>
    json(t.post("messages", { model: "main", max_tokens: 1_024, messages }, { "x-claude-code-session-id": "work" }));
  return {
    async send(messages: object[]) {
      await post(messages);
      expect(t.upstream.rejections).toEqual([]);
      return last(t);
    },
    /** The block in which Claude Code hands the summary back. */
    async compact(messages: object[]) {
      const { content } = await post([...messages, said("user", ASK)]);
      return text(PREAMBLE + /<summary>(.*)<\/summary>/s.exec(content[0].text)?.[1].trim());
    },
  };
}

describe.each(["fold", "handoff"])("system entries that a %s takes", (strategy) => {
  it("follow the head's own, as a system entry", async () => {
    const claude = await start({ trigger_tokens: 12_000, strategy });
    const update = entry("# Environment update\n - Primary working directory: /repo/side (was /repo)\n - A worktree");
    const history = [...opening(), ...work(2), update, ...work(2), entry("Answer in Dutch from now on."), ...work(24)];
    for (const _ of [1, 2]) {
      const { items } = await claude.send(history);
      const phrases = [
        "<foldgate_checkpoint",
        "directory: /repo\n",
        "A worktree",
        "Answer in Dutch",
        "became /repo/side",
      ];
      expect(sequenceOf(items, ...phrases)).toEqual([
        "user: <foldgate_checkpoint",
        "system: directory: /repo\n",
        "system: A worktree",
        "system: Answer in Dutch",
        "tool: became /repo/side",
      ]);
      history.push(...work(50));
    }
  });
});

describe("the context that is sent again after /compact", () => {
  const PHRASES = ["Indent with tabs.", "branch: first", "branch: second", "branch: third", "Platform:"];
  const once = (branch: string) => ["user: Indent with tabs.", `user: branch: ${branch}`, "system: Platform:"];

  it("is there once in its newest version, after one and after two, and through a fold after those", async () => {
    const claude = await start({ trigger_tokens: 30_000 });
    let history = [...opening(), ...work(12)];
    const before = await claude.send(history);
    for (const [at, branch] of ["second", "third"].entries()) {
      const done = said("assistant", text(`Turn ${at} is done.`));
      const summary = await claude.compact([...history, done]);
      const request = said("user", rules, gitStatus(branch), text(`Request ${at}.`));
      history = [said("user", summary), done, request, entry(date(at + 2), ENVIRONMENT)];
      const after = await claude.send(history);
      expect(sequenceOf(after.items, ...PHRASES)).toEqual(once(branch));
      expect([after.raw.match(/Today.{22}/g), after.tokens < before.tokens]).toEqual([[date(at + 2)], true]);
      history.push(...work(6));
      expect((await claude.send(history)).items.slice(0, after.items.length)).toEqual(after.items);
    }
    expect(sequenceOf((await claude.send([...history, ...work(150)])).items, ...PHRASES)).toEqual(once("third"));
  });

  it("leaves the environment where only the date comes again", async () => {
    const claude = await start({ trigger_tokens: 30_000 });
    const summary = await claude.compact([...opening(), ...work(12)]);
    const { items } = await claude.send([said("user", summary, text("Go on.")), entry(date(2))]);
    expect(sequenceOf(items, "Platform:", date(2))).toEqual(["system: Platform:", `system: ${date(2)}`]);
  });

  it("is there once after two in the middle of a turn, with the step that the client has kept", async () => {
    const claude = await start({ trigger_tokens: 30_000 });
    let history = [...opening(), ...work(12)];
    for (const branch of ["second", "third"]) {
      const newest = bash(`make ${branch}`, `The ${branch} output.`);
      const summary = await claude.compact([...history, ...newest]);
      history = [said("user", rules, gitStatus(branch), summary), entry(date(1)), ...newest, entry(ENVIRONMENT)];
      const { items } = await claude.send(history);
      expect(sequenceOf(items, ...PHRASES)).toEqual(once(branch));
      expect(sequenceOf(items, "Fix the build.", `make ${branch}`, `The ${branch} output.`)).toEqual([
        "user: Fix the build.",
        `assistant: make ${branch}`,
        `tool: The ${branch} output.`,
      ]);
      history.push(...work(8));
    }
  });
});
