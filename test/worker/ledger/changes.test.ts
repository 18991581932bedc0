// A checkpoint follows each change to a file, or stops showing the file.
import { describe, expect, it } from "vitest";
import type { Entry } from "../../support/threads.ts";
import { count } from "../gateway/helpers.ts";
import { folded, type Sender, thread } from "./folding.ts";
import { claude, codex, hermes, opencode, pi, shown, step } from "./steps.ts";

const lines = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, n) => `const old${from + n} = load();`).join("\n");
const [FILE, START] = [lines(1, 20), "from line 1"];
const [OLD, NEW] = [lines(12, 12), "const new12 = load();"];
const READS = {
  claude: (path: string, text = FILE) => claude.read(path, text),
  codex: (path: string, text = FILE) => codex.run(`cat ${path}`, `${text}\n`),
  hermes: (path: string, text = FILE) => hermes.read(path, text),
  opencode: (path: string, text = FILE) => opencode.read(path, text),
  pi: (path: string, text = FILE) => pi.read(path, text),
};
type Reader = Sender & keyof typeof READS;

describe("an edit", () => {
  const hunk = `@@\n ${lines(11, 11)}\n-${OLD}\n+${NEW}`;

  it.each<[Reader, Entry[]]>([
    ["claude", claude.edit("/p/a.ts", "old12 ", "new12 ")],
    ["opencode", opencode.edit("/p/a.ts", "old12 ", "new12 ")],
    ["pi", pi.edit("/p/a.ts", `${lines(11, 11)}\r\n${OLD}`, `${lines(11, 11)}\r\n${NEW}`)],
    ["codex", codex.apply("/p/a.ts", hunk)],
    [
      "codex",
      codex.run(
        `apply_patch <<'EOF'\n${codex.patch("/p/a.ts", hunk)}\nEOF`,
        "Success. Updated the following files:\nM a.ts\n",
      ),
    ],
    [
      "codex",
      step(
        "exec",
        `await tools.apply_patch(${JSON.stringify(codex.patch("/p/a.ts", hunk))})`,
        "Script completed\nOutput:\n",
      ),
    ],
  ])("of %s is made in the copy, and from the tail only takes the old line out (%#)", async (sender, edit) => {
    const { files, list } = await folded(sender, READS[sender]("/p/a.ts"), edit);
    expect([files, list("Files changed")]).toEqual([shown("/p/a.ts", [START, FILE.replace(OLD, NEW)]), ["/p/a.ts"]]);
    const before = await (await thread(sender))([READS[sender]("/p/a.ts")], [edit]);
    expect([OLD, NEW, lines(20, 20)].map((each) => count(before.files, each))).toEqual([0, 0, 1]);
  });

  it.each<[Reader, Entry[]]>([
    [
      "claude",
      step(
        "Edit",
        { file_path: "a.ts", old_string: "old", new_string: "b" },
        "<tool_use_error>No match.</tool_use_error>",
      ),
    ],
    ["claude", step("Write", { file_path: "a.ts", content: "const gone = true;" }, claude.rejection())],
    ["pi", step("edit", { path: "a.ts", oldText: "old", newText: "b" }, "Could not find the exact text in a.ts.")],
    ["pi", step("edit", { path: "a.ts", oldText: "old", newText: "b" }, "Found 2 occurrences of the text in a.ts.")],
    [
      "opencode",
      step("edit", { filePath: "a.ts", oldString: "old", newString: "b" }, "Found multiple matches for oldString."),
    ],
    [
      "hermes",
      step("patch", { path: "a.ts", old_string: "old", new_string: "b" }, { success: false, error: "No match" }),
    ],
  ])("of %s that was not made changes nothing (%#)", async (sender, edit) => {
    const { files, list, record } = await folded(sender, READS[sender]("a.ts"), edit);
    expect([files, list("Files changed")]).toEqual([shown("a.ts", [START, FILE]), []]);
    expect(record).toMatch(/<tool item=5 (?:failed|refused)>.*a\.ts/);
  });

  it.each<[Reader, Entry[]]>([
    ["claude", claude.edit("/p/web/app.toml", "debug = false", "debug = true")],
    ["opencode", opencode.edit("/p/web/app.toml", "debug = false", "debug = true")],
    ["codex", codex.apply("/p/web/app.toml", "@@\n-debug = false\n+debug = true")],
  ])("of %s does not land in another file of the same name", async (sender, edit) => {
    const text = 'name = "the root"\ndebug = false';
    const [root, edited] = (await folded(sender, READS[sender]("/p/app.toml", text), edit)).files.split(/\n(?=<tool)/);
    expect(root).toBe(shown("/p/app.toml", [START, text]));
    expect(edited).toMatch(/^<tool file=\/p\/web\/app\.toml>\n.*\ndebug = true\n<\/tool>$/);
  });

  it("whose only context is a brace leaves the other braces of the copy", async () => {
    const body = "func a() {\n\tif x {\n\t\treturn T{}\n\t}";
    const read = codex.run("cat a.go", `${body}\n}\nfunc b() {\n}\n`);
    const { files } = await folded("codex", read, codex.apply("a.go", "@@\n }\n+func c() {}"));
    expect(files).toBe(shown("a.go", ["", body], ["", "func b() {"], ["", "}\nfunc c() {}"]));
  });

  it("is listed with a removal that came after it, until the file is written again", async () => {
    const edits = ["/p/a.ts", "/p/b.ts"].map((path) => claude.edit(path, "old", "new"));
    const again = claude.run("rm /p/b.ts; mv /p/a.ts /p/c.ts; echo x > /p/b.ts");
    expect((await folded("claude", ...edits, again)).list("Files changed")).toEqual([
      "/p/a.ts (perhaps removed)",
      "/p/c.ts (perhaps)",
      "/p/b.ts",
    ]);
  });

  it("that another client makes with Codex's program voids the copy", async () => {
    const patched = claude.run(`apply_patch <<'EOF'\n${codex.patch("/p/a.ts", hunk)}\nEOF`, "Done.");
    expect((await folded("claude", READS.claude("/p/a.ts"), patched)).files).toBe("");
  });

  it("only takes its line out of a file that may be the same or another", async () => {
    const read = pi.read("app.toml", 'name = "the root"\ndebug = false');
    const { files } = await folded("pi", read, pi.edit("/p/web/app.toml", "debug = false", "debug = true"));
    const edited = shown("/p/web/app.toml", ["from what an edit put in", "debug = true"]);
    expect(files).toBe(`${shown("app.toml", [START, 'name = "the root"'])}\n${edited}`);
  });

  it("is not made at a place that only looks like its own", async () => {
    const part = "export function main() {\n    return answer;\n}";
    const read = codex.run("sed -n '1,3p' a.ts", `${part}\n`);
    const { files } = await folded("codex", read, codex.apply("a.ts", "@@ class Far\n }\n+export const far = 1;"));
    expect(files).toBe(shown("a.ts", ["", part.slice(0, -2)], ["", "}\nexport const far = 1;"]));
  });
});

describe("a later read", () => {
  it("without numbers also replaces a line at its edge that has changed", async () => {
    const [before, after] = [lines(1, 9), lines(1, 9).replace("old1 ", "new1 ")];
    const { files } = await folded(
      "codex",
      codex.run("cat a.ts", `${before}\n`),
      codex.run("tail -9 a.ts", `${after}\n`),
    );
    expect(files).toBe(shown("a.ts", ["", after]));
  });

  it.each<[string, Entry[]]>([
    ["with the tool", claude.read("/p/a.ts", NEW, 12)],
    ["in a shell", claude.run("sed -n '12,12p' /p/a.ts", NEW)],
  ])("%s that differs replaces the whole copy, folded or in the tail", async (_, read) => {
    expect((await folded("claude", READS.claude("/p/a.ts"), read)).files).toBe(shown("/p/a.ts", ["from line 12", NEW]));
    expect((await (await thread())([READS.claude("/p/a.ts")], [read])).files).toBe("");
  });

  it("that agrees repeats no line, and a pointer takes none away", async () => {
    const pointer = step("Read", { file_path: "/p/a.ts" }, "Wasted call — file unchanged since your last Read.");
    const { files } = await folded(
      "claude",
      READS.claude("/p/a.ts"),
      claude.read("/p/a.ts", lines(11, 14), 11),
      pointer,
    );
    expect(files.replace(/^\[item.*\n/gm, "")).toBe(`<tool file=/p/a.ts>\n${FILE}\n</tool>`);
  });
});

describe("a copy", () => {
  const OTHER = "const untouched = true;";

  it("is replaced by the text that is written", async () => {
    const { files } = await folded("claude", READS.claude("/p/a.ts"), claude.write("/p/a.ts", `${OTHER}\n`));
    expect(files).toBe(shown("/p/a.ts", [START, OTHER]));
  });

  it.each<[Reader, string, Entry[], string[]]>([
    ["claude", "a.ts", claude.run("sed -i s/old/new/ a.ts && npm test", "1 failed", 1), ["a.ts (perhaps)"]],
    ["codex", "a.ts", codex.run("perl -pi -e 's/old/new/' a.ts; false", "", 1), ["a.ts (perhaps)"]],
    ["claude", "Makefile", claude.run("sed -i 's/old/new/' Makefile"), ["Makefile (perhaps)"]],
    ["hermes", "bin/启动", hermes.run("echo 'exit 0' >> bin/启动"), ["bin/启动 (perhaps)"]],
    ["claude", "a.ts", claude.run("git rm a.ts", "rm 'a.ts'"), ["a.ts (perhaps removed)"]],
    ["pi", "a.ts", pi.run("git mv a.ts b.ts"), ["a.ts (perhaps removed)", "b.ts (perhaps)"]],
    ["opencode", "/p/attic/old/a.ts", opencode.run("rm -r attic/"), ["attic (perhaps removed)"]],
    ["codex", "lib/a.ts", codex.run("(cd lib && rm -f a.*)"), []],
    ["pi", "c.go", pi.run("sudo -u www rm c.go"), ["c.go (perhaps removed)"]],
    ["pi", "c.go", pi.run("git checkout -- c.go"), []],
    ["pi", "lib/a.ts", pi.run("sed -i s/old/new/ ../app/lib/a.ts"), ["../app/lib/a.ts (perhaps)"]],
    ["pi", "lib/a.ts", pi.run("rm ~/app/lib/a.ts"), ["~/app/lib/a.ts (perhaps removed)"]],
    ["codex", "lib/a.ts", codex.apply("../app/lib/a.ts", "*** Move to: b.ts\n@@\n-x\n+y"), ["../app/lib/a.ts", "b.ts"]],
    [
      "pi",
      "a.ts",
      pi.run("cat > b.sh <<'EOF'\necho a > c.ts\nEOF\nsed -i 's/old/new/' a.ts"),
      ["b.sh (perhaps)", "a.ts (perhaps)"],
    ],
    ["codex", "a.ts", codex.apply("a.ts", "*** Move to: b.ts\n@@\n-x\n+y"), ["a.ts", "b.ts"]],
  ])(
    "of %s's %s goes once the file may have changed, and no other does (%#)",
    async (sender, path, change, changed) => {
      const { files, list } = await folded(sender, READS[sender]("c.ts", OTHER), READS[sender](path), change);
      expect([files, list("Files changed")]).toEqual([shown("c.ts", [START, OTHER]), changed]);
    },
  );

  it("goes when code rewrites its file, and the list of changes does not claim to be whole", async () => {
    const rewrite = codex.run(`python3 -c "open('a.ts', 'w').write('')"`);
    const { files, checkpoint } = await folded(
      "codex",
      READS.codex("a.ts"),
      codex.apply("b.ts", "@@\n-x\n+y"),
      rewrite,
    );
    expect(files).not.toContain(OLD);
    expect(checkpoint).toContain("### Files changed. A program that was run may have changed others\n- b.ts\n");
  });

  it.each([
    "git reset --hard HEAD",
    "git stash",
    "git checkout main",
    "git pull --rebase",
    "git restore .",
    "./tidy.sh",
  ])("goes after %s, with its edit", async (command) => {
    const edit = claude.edit("/p/a.ts", "old12 ", "new12 ");
    const later = claude.read("/p/c.ts", OTHER);
    const { files, record } = await folded("claude", READS.claude("/p/a.ts"), edit, claude.run(command), later);
    expect(files).toBe(shown("/p/c.ts", [START, OTHER]));
    expect(record).toContain(`Changed a.ts</tool>\n<tool item=7>$ ${command}</tool>`);
  });

  it.each(
    [claude.run("./serve --once"), step("Agent", { description: "Look", prompt: "Look" }, "Done.")].map((call) => [
      call,
    ]),
  )("says from which item on an unlisted program or a sub-agent may have changed its file (%#)", async (call) => {
    const { files } = await folded("claude", READS.claude("a.ts"), call);
    expect(files).toBe(shown("a.ts", [`${START}; item 5 may have changed the file`, FILE]));
  });

  it("stays after commands that change no file", async () => {
    const commands = ["git add -A && git commit -m a.ts", "jq 'select(.n > a.ts)' -", "grep old a.ts", "npm test"];
    const { files, list } = await folded("claude", READS.claude("a.ts"), ...commands.map((each) => claude.run(each)));
    expect([files, list("Files changed")]).toEqual([shown("a.ts", [START, FILE]), []]);
  });
});

describe("a file", () => {
  it("is said to be named from the first directory, once the agent has left that", async () => {
    const { record } = await folded("hermes", READS.hermes("a.ts"), hermes.run("cd api"), READS.hermes("b.ts"));
    expect(record).toContain(
      "### Files read. Relative paths start from the first working directory\n- a.ts\n- api/b.ts\n",
    );
  });

  it("is not said to be on a branch that git named before the agent moved", async () => {
    const status = hermes.run("git status", "On branch main");
    expect((await folded("hermes", status)).block).toContain('said: "On branch main"');
    expect((await folded("hermes", status, hermes.run("cd ../side"))).block).not.toContain("said:");
  });

  it("has no copy left after a sub-agent whose result was cleared", async () => {
    const cleared = step("Agent", { description: "Mend", prompt: "Mend it." }, "[Old tool result content cleared]");
    expect((await folded("claude", READS.claude("/p/a.ts"), cleared)).files).toBe("");
  });

  it("that may be stale does not get an edit, which stands by itself", async () => {
    const steps = [READS.claude("/p/a.ts"), claude.run("./tool"), claude.edit("/p/a.ts", OLD, NEW)];
    const doubt = "; item 5 may have changed the file";
    expect((await folded("claude", ...steps)).files).toContain(`${lines(11, 11)}\n[item, from line 13${doubt}]`);
  });

  it("with a relative path has no copy left once a folder that may be the working directory is formatted", async () => {
    expect((await folded("pi", READS.pi("src/a.ts"), pi.run("npx prettier --write /p"))).files).toBe("");
  });

  it("is listed once where it has an absolute and a relative path", async () => {
    const { list } = await folded(
      "claude",
      ...["/p/src/a.ts", "/p/src/b.ts", "/p/src/c.ts"].map((path) => READS.claude(path)),
      claude.run("cat src/a.ts src/b.ts"),
      claude.edit("/p/src/b.ts", "old12 ", "new12 "),
      claude.run("sed -i s/old/new/ ./src/c.ts && npm test", "1 failed", 1),
    );
    expect([list("Files read"), list("Files changed")]).toEqual([
      ["/p/src/a.ts"],
      ["/p/src/b.ts", "src/c.ts (perhaps)"],
    ]);
  });

  it("is listed as read by each command that prints it, and by no search", async () => {
    const script = step(
      "shell",
      { command: ["bash", "-lc", "sed -n '1,80p' src/a.rs && cat b.rs"] },
      codex.session("exited with code 0"),
    );
    const { list } = await folded("codex", script, codex.run("rg main src"), codex.run("cat C:\\src\\a.cs"));
    expect(list("Files read")).toEqual(["src/a.rs", "b.rs", "C:/src/a.cs"]);
  });
});
