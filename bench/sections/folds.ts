// A client that drops its history for each summary item: its folds and its pointers must not slow down as those add up.
import { randomUUID } from "node:crypto";
import { PATHS } from "../../test/support/threads.ts";
import { type Gateway, post } from "../client.ts";
import { judge, type Table } from "../report.ts";
import type { Rig } from "../rig.ts";
import { median } from "../stats.ts";

const MOST_GROWTH = 1.5;
const FOLDS = { few: 5, late: 60, many: 150 };
/** Between two folds: about 25,000 tokens, of which the ledger keeps 8,000 at most. */
const POLICY = { trigger_tokens: 40_000 };
const STEP_BYTES = 6_000;
const COMMANDS = 14;
const POINTER = "Wasted call — file unchanged since your last Read.";

const said = (role: string, ...content: object[]) => ({ role, content });
const typed = (text: string) => said("user", { type: "text", text });

function step(name: string, input: object, content: string) {
  const id = `toolu_${randomUUID().slice(0, 8)}`;
  return [
    said("assistant", { type: "tool_use", id, name, input }),
    said("user", { type: "tool_result", tool_use_id: id, content }),
  ];
}

const read = (name: string, content: string) => step("Read", { file_path: `/repo/src/${name}.ts` }, content);

/** A Claude Code thread that has been folded so many times, and that can go on from there in any number of ways. */
async function foldedThread(rig: Rig, foldgate: Gateway, folds: number) {
  const headers = { "x-claude-code-session-id": randomUUID() };
  const send = (messages: object[], fields = {}) => {
    const body = Buffer.from(JSON.stringify({ model: "bench-messages", max_tokens: 1_024, messages, ...fields }));
    return post(foldgate, "messages", PATHS.messages, [body], { headers });
  };
  const numbered = () =>
    rig
      .text(STEP_BYTES)
      .split("\n")
      .map((line, at) => `${at + 1}\t${line}`)
      .join("\n");
  const work = (fold: number) => [
    typed(`Request ${fold}: ${rig.text(300)}`),
    ...["first", "second"].flatMap((name) => read(`${name}_${fold}`, numbered())),
    ...Array.from({ length: COMMANDS }, (_, n) =>
      step("Bash", { command: `make part${n}` }, rig.text(STEP_BYTES)),
    ).flat(),
  ];
  let held: object[] = [];
  const fold = (number: number) => send([...held, ...work(number)], { compaction: { type: "summarize" } });
  for (let number = 1; number <= folds; number++)
    held = [said("assistant", ...JSON.parse((await fold(number)).text).content)];

  /** Reads the first fold's first file again, and gives the bytes that went upstream. */
  async function readAgain(result: string) {
    const { ms, text } = await send([...held, typed("Look again."), ...read("first_1", result)]);
    return { ms, bytes: Number(/Received (\d+) bytes/.exec(text)?.[1]) };
  }
  const plain = await readAgain("1\tA line.");
  return {
    fold: () => fold(folds + 1),
    async point() {
      const pointed = await readAgain(POINTER);
      if (pointed.bytes < plain.bytes + STEP_BYTES / 2) throw new Error(`No result came back after ${folds} folds`);
      return pointed;
    },
  };
}

export async function folds(rig: Rig): Promise<Table> {
  const { few, late, many } = FOLDS;
  const folding = { Folds: `the ${few}th, the ${late}th`, before: [few - 1, late - 1], does: "fold" } as const;
  const pointing = { Folds: `${few}, ${many}`, before: [few, many], does: "point" } as const;
  const jobs = [
    { Job: "A fold", ...folding, policy: POLICY },
    { Job: "A fold with no summarizer", ...folding, policy: { ...POLICY, summarizers: [] } },
    { Job: "A turn with a pointer into the first fold", ...pointing, policy: POLICY },
  ];
  const rows = [];
  for (const { Job, Folds, before, does, policy } of jobs) {
    const foldgate = await rig.tenant(policy);
    const threads = [await foldedThread(rig, foldgate, before[0]), await foldedThread(rig, foldgate, before[1])];
    const times: number[][] = [[], []];
    // The two take turns, so that a busy moment slows both.
    for (let round = 0; round < rig.options.rounds / 2; round++)
      for (const [at, thread] of threads.entries())
        times[at].push((await rig.timed<{ ms: number }>(foldgate, `${Job}, after ${before[at]}`, thread[does])).ms);
    const [early, later] = times.map(median);
    rows.push({ Job, Folds, "Early, ms": early, "Late, ms": later, Growth: later / early });
  }
  const goal = { target: "A fold and a pointer, after many folds", atMost: MOST_GROWTH, unit: "×" };
  const figures = rows.map(({ Job, Growth }): [string, number] => [Job, Growth]);
  return { title: "A client that drops its history", rows, targets: [judge(goal, figures)] };
}
