// Plays one seeded session in a real repository, and gives its history. No gateway is involved yet.
import { edit, editInEditor, read, write } from "./actions/files.ts";
import { readForgery } from "./actions/forgery.ts";
import { addWorktree, git } from "./actions/git.ts";
import { interrupt, job } from "./actions/jobs.ts";
import { refuseCommand } from "./actions/refusal.ts";
import { build, changeDirectory, changeInShell, lint, readInShell, test } from "./actions/shell.ts";
import { ask, converse, delegate, plan, request, steer, todo, useOtherTool } from "./actions/talk.ts";
import { CLIENTS } from "./clients/index.ts";
import type { History } from "./history.ts";
import { projectFiles } from "./project.ts";
import { Random } from "./random.ts";
import { Session } from "./session.ts";
import { ROOT, Workspace } from "./workspace.ts";

type Action = (session: Session) => unknown;

const WEIGHTS: [number, Action[]][] = [
  [14, [read]],
  [11, [readInShell, edit]],
  [8, [changeInShell, converse]],
  [6, [git, job]],
  [4, [write, todo, test]],
  [3, [ask, plan, readForgery, changeDirectory]],
  [2, [lint, refuseCommand, delegate]],
  [1, [addWorktree, editInEditor, interrupt, steer, useOtherTool]],
];

export async function play(seed: number): Promise<History> {
  const random = new Random(`play ${seed}`);
  const client = CLIENTS[seed % CLIENTS.length];
  const words = request(random);
  const history: History = {
    seed,
    client,
    dialect: random.pick(client.dialects),
    trigger: random.pick([3_000, 6_000, 6_000, 12_000]),
    items: client.opening?.(words) ?? [{ role: "user", words }],
    calls: [],
    worktrees: [ROOT],
    additions: [],
  };
  await using workspace = new Workspace();
  for (const [name, text] of Object.entries(projectFiles(random))) workspace.write(`${ROOT}/${name}`, text);
  const setUp = await workspace.start("git init -qb main && git add . && git commit -qm Start", ROOT).ended;
  if (setUp.code) throw new Error(`The repository could not be made: ${setUp.output}`);

  const session = new Session(history, random, workspace);
  // Each session lacks some actions, so that the rare ones meet and not every copy of a file is soon void.
  const actions = WEIGHTS.flatMap(([weight, group]) =>
    group.filter(() => weight > 10 || random.chance(0.75)).flatMap((action) => Array<Action>(weight).fill(action)),
  );
  for (let i = 1; i <= 72; i++) await (i % 6 ? random.pick(actions) : build)(session);
  session.turn(`That is all for ${random.saying()}.`, { words: request(random) });
  session.endStep();
  return history;
}
