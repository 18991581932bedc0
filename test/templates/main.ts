// Holds folded requests to rules that others wrote: the models' chat templates that trl ships, and the SDKs' own types.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { findPython } from "../clients/install.ts";
import { CACHE } from "../clients/sandbox.ts";
import { json, startGateway } from "../support/process.ts";
import { DIALECTS, requestBody } from "../support/threads.ts";
import { historyOf, requestEnds, type Turn, turnsOf } from "../worker/gateway/role-histories.ts";

const KINDS: Turn[][] = [
  ["words"],
  ["words", "tools"],
  ["tools"],
  ["words", "tools", "instructed"],
  ["tools", "reminded"],
];
const folder = join(CACHE, "python-templates");
const python = join(folder, "bin/python");
const pip = (...args: string[]) => execFileSync(python, ["-m", "pip", "install", "--quiet", ...args]);

execFileSync(findPython() ?? assert.fail("This needs Python 3.11 to 3.13 with venv."), ["-m", "venv", folder]);
pip("-r", join(import.meta.dirname, "requirements.txt"));
// Only its files are read, and its dependencies take gigabytes.
pip("--no-deps", "trl==1.21.0");

const gateway = await startGateway();
const pairs = [];
for (const strategy of ["fold", "handoff"]) {
  const t = await gateway.setUp({ trigger_tokens: 1_000, strategy });
  for (const dialect of DIALECTS) {
    for (const [seed, kinds] of KINDS.entries()) {
      if (dialect === "messages" && kinds.includes("instructed")) continue;
      for (const [at, turns] of (await fc.sample(turnsOf(...kinds), { seed, numRuns: 2 })).entries()) {
        const entries = historyOf(turns, at === 0);
        // The last six requests hold both a new user turn and the middle of one.
        for (const end of requestEnds(entries).slice(-6)) {
          const body = requestBody(dialect, entries.slice(0, end));
          const response = await t.post(dialect, body, { "x-foldgate-thread": crypto.randomUUID() });
          await json(response);
          assert.ok(response.headers.get("x-foldgate-checkpoint"));
          pairs.push({ dialect, whole: body.messages ?? body.input, folded: t.upstream.requests.at(-1)?.items });
        }
      }
    }
  }
}
await gateway.close();
const hasBlock = ({ folded }: { folded: unknown }) => JSON.stringify(folded).includes("<foldgate_output");
console.log(`${pairs.length} folds, ${pairs.filter(hasBlock).length} of them with output in a carrier's result.`);
assert.ok(pairs.some(hasBlock));

const printed = execFileSync(python, [join(import.meta.dirname, "judge.py")], { input: JSON.stringify(pairs) });
const verdicts: { kind: string; name: string; taken: number; refused: number }[] = JSON.parse(printed.toString());
for (const kind of ["template", "schema"]) {
  const all = verdicts.filter((verdict) => verdict.kind === kind);
  const judging = all.filter(({ taken }) => taken > 0);
  const refusing = judging.filter(({ refused }) => refused > 0).map(({ name }) => name);
  console.log(
    `${judging.length} of ${all.length} ${kind}s take a history. ${refusing.length} refuse one once it is folded.`,
  );
  for (const name of refusing) console.log(`  ${name}`);
  if (refusing.length > 0 || judging.length < all.length * 0.9) process.exitCode = 1;
}
process.exit();
