// Git commands that name a branch, move the tree, or make another worktree.
import { relative } from "node:path";
import { claudeCode, moveTo } from "../clients/claude-code.ts";
import { type Session, worktreeOf } from "../session.ts";
import { HOME, ROOT } from "../workspace.ts";
import { runIn } from "./shell.ts";

export function git(session: Session) {
  const { random, history } = session;
  const path = session.file();
  const tree = worktreeOf(path, history.worktrees);
  const branch = `fix/part${random.int(1, 3)}`;
  const share = tree === session.worktree ? 0.1 : 1;
  if (random.chance(share / 3)) return session.shell(`git -C ${session.word(tree)} status`, { gitIn: tree });
  const build = (from: string) => {
    const file = session.word(path, from);
    const command = random.pick([
      "git status",
      "git status -sb",
      "git branch --show-current",
      "git branch && git log --oneline --graph --all -4",
      "git log --oneline --graph --color=always -3",
      `git checkout -b ${branch}`,
      `git switch -c ${branch} && git status`,
      `git checkout ${branch}`,
      "git checkout main",
      "git switch -",
      `git add -A && git commit -m 'Mend ${random.mark()}'`,
      `git commit -qam 'Mend ${random.mark()}'`,
      "git reset --hard",
      "git reset -q --hard HEAD~1",
      "git revert --no-edit HEAD~0^{/Mend}",
      "git stash",
      "git stash pop",
      "git checkout .",
      "git clean -fd",
      "git diff --stat",
      `git checkout -- ${file}`,
      `git restore ${file}`,
      `git rm -f ${file}`,
      `git show 'HEAD:${relative(tree, path)}'`,
    ]);
    const names = command.endsWith(file) ? { writes: [path] } : { reads: command.includes("show '") ? [path] : [] };
    return [command, { gitIn: from, ...names }] as [string, object];
  };
  return runIn(session, tree, build, share);
}

/** Claude Code has a tool that makes a worktree and moves the session into it. */
async function enterWorktree(session: Session, name: string) {
  const tree = `${ROOT}/.claude/worktrees/${name}`;
  await session.workspace.start(`git worktree add -b worktree-${name} ${tree}`, ROOT).ended;
  session.history.worktrees.push(tree);
  session.project = tree;
  moveTo(tree, session);
  const result = `Created worktree at “${tree}” on branch “worktree-${name}”. The session is now working in the worktree.`;
  session.record({ name: "EnterWorktree", args: { name }, result });
}

export async function addWorktree(session: Session) {
  const { random, history } = session;
  if (history.worktrees.length > 1) return git(session);
  if (session.client === claudeCode && random.chance(0.5)) return enterWorktree(session, "side");
  const tree = random.pick([`${HOME}/app-side`, `${ROOT}/.worktrees/side`]);
  await session.shell(`git worktree add -b side ${session.word(tree)}`, { gitIn: session.directory, writes: [tree] });
  history.worktrees.push(tree);
}
