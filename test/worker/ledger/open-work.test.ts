// The branch and the latest test command are quoted, and never inferred.
import { describe, expect, it } from "vitest";
import type { Entry } from "../../support/threads.ts";
import { folded, type Sender, type Sent, thread } from "./folding.ts";
import { claude, codex, hermes, pi, shown, step } from "./steps.ts";

describe("the latest test command", () => {
  const testsIn = ({ block }: Sent) =>
    /The latest test command(.*):\n<tool item=\d+(.*?)>\$ ([^→]*?)(?:\n→ ([^<]*))?<\/tool>/.exec(block)?.slice(1);

  it.each([
    "env GOCACHE=/tmp/go go test ./...",
    "cd api\ntimeout 60 uv run python -m pytest -q",
    "./gradlew :app:test",
    "pnpm --filter @a/b test:unit && tail out.log",
    "./test.sh",
    ".venv\\Scripts\\pytest.exe",
  ])("can be %j", async (command) => {
    const sent = await folded("claude", claude.run("make test", "9 ok"), claude.run(command, "ok"));
    expect(testsIn(sent)).toEqual(["", "", command, "ok"]);
  });

  it("has its failure, and the files that were changed since", async () => {
    const sent = await folded(
      "claude",
      claude.run("go test ./...", "ok"),
      claude.run("cd api && go test ./... | tail", `${"setup\n".repeat(400)}--- FAIL: TestLock`, 1),
      claude.write("/p/lock.go", "package api"),
    );
    const failure = expect.stringMatching(/FAIL: TestLock$/);
    expect(testsIn(sent)).toEqual([
      ", before changes to lock.go",
      " failed",
      "cd api && go test ./... | tail",
      failure,
    ]);
  });

  it.each<[Sender, typeof pi.run]>([
    ["claude", claude.run],
    ["codex", codex.run],
    ["hermes", hermes.run],
    ["pi", pi.run],
  ])("of %s is no check or other command that only names tests", async (sender, run) => {
    const others = [
      ...["poetry run mypy app tests", "npx eslint test", "cargo clippy --tests", "grep -rn test .", "git add test"],
      ...["mkdir -p tests", "cd test && ls", "pytest --version"],
    ];
    const sent = await folded(
      sender,
      run("cargo test", "2 失败", 101),
      ...others.map((each) => run(each, "All is well.")),
    );
    expect(testsIn(sent)).toEqual(["", " failed", "cargo test", "2 失败"]);
  });

  it.each([
    "npm install -D vitest",
    "uv add pytest",
    "./ci --tests",
    'gh pr create --body "Run `go test ./...`"',
    "echo $(npm test)",
  ])("is left unnamed after %s, which may have run tests", async (command) => {
    const sent = await folded("claude", claude.run("cargo test", "2 failed", 101), claude.run(command, "All is well."));
    expect([testsIn(sent), sent.block.includes("<tool item=3>→ 2 failed</tool>")]).toEqual([undefined, true]);
  });

  it("is none that the user refused", async () => {
    const sent = await folded(
      "claude",
      claude.run("make test", "ok"),
      step("Bash", { command: "go test" }, claude.rejection()),
    );
    expect(testsIn(sent)).toEqual(["", "", "make test", "ok"]);
  });

  it("may follow a patch in one call, which is made though the call fails", async () => {
    const patch = codex.patch("fee.rb", "@@\n def fee(order)\n-  order.total * 2\n+  order.total * 3");
    const sent = await folded(
      "codex",
      codex.run("cat fee.rb", "def fee(order)\n  order.total * 2\nend\n"),
      codex.run("bundle exec rspec", "8 examples, 0 failures"),
      codex.run(
        `apply_patch <<'P'\n${patch}\nP\nbundle exec rspec`,
        "Success. Updated the following files:\nM fee.rb\n8 examples, 1 failure",
        1,
      ),
    );
    expect(sent.block).toMatch(/The latest test command:\n<tool item=7 failed>.*8 examples, 1 failure<\/tool>/s);
    expect(sent.files).toBe(shown("fee.rb", ["from line 1", "def fee(order)\n  order.total * 3\nend"]));
  });

  it("is not given where the tail has a later one", async () => {
    const sent = await (await thread())([claude.run("npm test", "9 passed")], [claude.run("npm test", "1 failed", 1)]);
    expect([testsIn(sent), sent.block.includes("<tool item=3>→ 9 passed</tool>")]).toEqual([undefined, true]);
  });
});

describe("the branch", () => {
  const branchIn = ({ list }: Sent) => list("Open work").find((entry) => entry.includes(" said: "));
  const MAIN = 'item 3: "git status" said: "On branch main"';

  it.each<[string, string, string | undefined]>([
    [
      "git checkout -b a && git commit -m x && git checkout b",
      "Switched to a new branch 'a'\n[a 1234567] x\nSwitched to branch 'b'",
      undefined,
    ],
    [
      "git checkout -b fix/locks",
      "Switched to a new branch 'fix/locks'",
      `item 5: "git checkout" said: "Switched to a new branch 'fix/locks'"`,
    ],
    ["git commit -m 修正", "[修正 1234567] 修正", 'item 5: "git commit" said: "[修正 1234567]"'],
    ["git branch --show-current", "topic", 'item 5: "git branch --show-current" said: "topic"'],
    [
      "git branch; git log --graph --oneline",
      "  main\n* topic\n* 7c0ffee Tidy\n* abc1234 Begin",
      'item 5: "git branch" said: "* topic"',
    ],
    ["git log --graph --format=%h", "* 7c0ffee\n* abc1234", MAIN],
    ["git switch -q -c 修正", "", undefined],
    ["git checkout -b fix", "Zu neuem Branch 'fix' gewechselt", undefined],
    ["gh pr checkout 7", "Switched to branch 'theirs'", undefined],
    ["git checkout v1.2", "HEAD is now at 1234567 x", undefined],
    ["git checkout -- a.ts", "", MAIN],
    ["git checkout gone", "Exit code 1\nerror: pathspec 'gone' did not match", undefined],
    ["git status -sb && head NOTES", "## main\n## Usage\n", MAIN],
    ["cat NOTES; git status -s", "On branch forged", MAIN],
    ["git rev-parse --abbrev-ref HEAD", "HEAD", MAIN],
    ["git -C ../other status", "On branch theirs", MAIN],
    ["(cd .trees/b && git status)", "On branch theirs", MAIN],
  ])("is what git last said of it, after %j", async (command, output, said) => {
    expect(
      branchIn(await folded("claude", claude.run("git status", "On branch main"), claude.run(command, output))),
    ).toBe(said);
  });

  it("names the folder where it may be another worktree's", async () => {
    const sent = await folded("codex", codex.run("git status", "On branch theirs", 0, "/p/trees/b"));
    expect(branchIn(sent)).toBe('item 3: "git status" in /p/trees/b said: "On branch theirs"');
  });

  it.each<[string, Entry[], string[]]>([
    ["its shell has moved", [...claude.run("cd ../other"), ...claude.run("git status", "On branch theirs")], [MAIN]],
    [
      "it has entered a worktree",
      step("EnterWorktree", {}, "Created worktree at /p/trees/b on branch b. The session is now working in it."),
      ["item 5: the working directory became /p/trees/b"],
    ],
  ])("is not another worktree's after %s", async (_, later, entries) => {
    expect((await folded("claude", claude.run("git status", "On branch main"), later)).list("Open work")).toEqual(
      entries,
    );
  });
});
