import { expect } from "vitest";
import type { Call } from "../support/upstream/index.ts";
import { type Job, partText } from "./job.ts";

const LINE = partText(1).split("\n")[30];

/** Has the model call recall, with the id that it reads in its checkpoint, for a line that was folded away. */
export async function expectRecall(job: Job, tool: Call, ask: (prompt: string) => Promise<unknown>) {
  expect(job.upstream.requests.at(-1)?.raw).not.toContain(LINE);
  job.upstream.reply(({ raw }) => {
    const checkpoint = /foldgate_checkpoint id=\\"(\w+)/.exec(raw)?.[1];
    return { reasoning: "That was folded.", calls: [{ ...tool, args: { checkpoint, query: "part 1 30:" } }] };
  });
  await ask("What did line 30 of the first part say?");
  expect(job.upstream.requests.at(-1)?.raw).toContain(LINE);
  job.expectCompacted(2);
}
