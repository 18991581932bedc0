import { expect, it } from "vitest";
import { filler, reply, system, toolStep, user } from "../../support/threads.ts";
import { setUp } from "../../support/worker.ts";
import { agent, last } from "./helpers.ts";

it.each([
  [45_000, 1],
  [45_000, 1.4],
  [9_000, 1],
])("frees half of the room at each swap, with %i tokens fixed and %f counted for each", async (fixed, scale) => {
  const t = await setUp({}, { reply: (seen) => ({ text: "Ok.", usage: { input: Math.round(seen.tokens * scale) } }) });
  const work = agent(t, "chat");
  work.body.messages.splice(0, 1, { role: "system", content: system(filler(fixed / scale)).text });
  await work.send();
  const room = 100_000 - last(t).tokens * scale;
  let [size, swaps, active] = [0, 0, null as string | null];
  for (let n = 0; swaps < 3; n++) {
    work.add(reply(filler(400, `reply ${n}`)), user(`Go on, ${n}.`), ...toolStep(n, [filler(1_500, `file ${n}`)]));
    const { checkpoint } = await work.send();
    if (checkpoint !== active) {
      expect(size + 1_900 * scale - last(t).tokens * scale).toBeGreaterThan(room / 2);
      swaps++;
    }
    [size, active] = [last(t).tokens * scale, checkpoint];
    if (size > 100_000) await work.prepared(swaps + 1);
  }
});
