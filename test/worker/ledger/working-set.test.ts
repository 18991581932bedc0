// The lines of files that a checkpoint shows are the files' own, with their places.
import { describe, expect, it } from "vitest";
import { DIALECTS, type Entry, reply, user } from "../../support/threads.ts";
import { expectInOrder, folded, type Sender, thread } from "./folding.ts";
import { claude, clineStep, codex, hermes, numbered, opencode, pi, shown, step } from "./steps.ts";

const FILE = "export function main() {\n    const answer: Promise<User> = load('<b>');\n    return answer;\n}";
const START = "from line 1";

describe("a file's text", () => {
  it.each(DIALECTS)("is marked as possibly stale, in %s", async (dialect) => {
    const { block, files } = await (await thread("claude", { dialect }))([claude.read("/p/a.ts", FILE, 5)]);
    expect(files).toBe(shown("/p/a.ts", ["from line 5", FILE]));
    expectInOrder(block, "may have changed since", FILE);
  });

  it.each<[Sender, string, Entry[], string]>([
    ["hermes", "its tool", hermes.read("a.ts", FILE), "a.ts"],
    ["opencode", "its tool", opencode.read("/p/a.ts", FILE), "/p/a.ts"],
    [
      "pi",
      "its tool",
      step("read", { path: "a.ts" }, `${FILE}\n\n[90 more lines in file. Use offset=5 to continue.]`),
      "a.ts",
    ],
    [
      "cline",
      "its tool",
      clineStep("read_file", { path: "a.ts" }, `${numbered(FILE, " | ")}\n\n(File has 4 lines total.)`),
      "a.ts",
    ],
    ["pi", "a folder", pi.run("cd api && cat 'my ファイル.ts' 2>/dev/null", FILE), '"api/my ファイル.ts"'],
    [
      "codex",
      "a working folder",
      codex.run("nl -ba a.ts | sed -n '1,4p'", numbered(FILE, "\t"), 0, "/p/api"),
      "/p/api/a.ts",
    ],
    [
      "codex",
      "a list of words",
      step("shell", { command: ["cat", "my a.ts"] }, codex.session("exited with code 0", FILE)),
      '"my a.ts"',
    ],
    [
      "codex",
      "PowerShell",
      step(
        "shell",
        { command: ["pwsh.exe", "-NoProfile", "-Command", "Get-Content C:\\p\\a.ts"] },
        codex.session("exited with code 0", FILE.replaceAll("\n", "\r\n")),
      ),
      "C:/p/a.ts",
    ],
    [
      "codex",
      "a script",
      step("exec", 'text((await tools.exec_command({"cmd":"cat a.ts"})).output)', `Script completed\nOutput:\n${FILE}`),
      "a.ts",
    ],
  ])("is exact from %s, through %s", async (sender, _, read, path) => {
    expect((await folded(sender, read)).files).toBe(shown(path, [START, FILE]));
  });

  it.each([
    ["starts as a stand-in does", "// Users who are blocked\nexport const blocked = [];"],
    ["starts as an error does", "Error codes of the API\nare listed below."],
    ["has a field that wrappers have", '{"output": "dist/bundle", "minify": true}'],
    ["has a tag that wrappers have", "<project>\n  <output>target/classes</output>\n</project>"],
    ["has numbers as keys", "floors:\n  1: lobby and shop\n  2: offices of the firm\n  3: roof garden"],
    ["is a numbered table", "1\t北京市 海淀区 一号\n2\t上海市 浦东新区 二号\n3|广州市 天河区 三号"],
  ])("is kept where it %s", async (_, text) => {
    const { files } = await folded("pi", pi.read("a.txt", text), pi.run("cat b.txt", `${text}\nthe end of b`));
    expect(files).toBe(`${shown("a.txt", [START, text])}\n${shown("b.txt", [START, `${text}\nthe end of b`])}`);
  });

  it.each<[string, Sender, Entry[]]>([
    ["a filter's output", "claude", claude.run("cat a.json | jq .name", '"the name of it"')],
    ["a build's output", "claude", claude.run("npm run build && tail build.log", "the output of it")],
    ["another command's output", "claude", claude.run("cat a.ts; git status", `${FILE}\nOn branch topic`)],
    ["an image's label", "pi", step("read", { path: "a.png" }, "Read image file [image/png]")],
    [
      "a warning",
      "claude",
      step("Read", { file_path: "a.ts" }, "<system-reminder>Warning: it is empty.</system-reminder>"),
    ],
    ["an error", "pi", step("read", { path: "a.ts" }, "ENOENT: no such file or directory, access 'a.ts'")],
  ])("is not %s, which is quoted as output", async (_, sender, read) => {
    const { files, block } = await folded(sender, read);
    expect([files, block.includes("<tool item=3>→ ")]).toEqual(["", true]);
  });
});

describe("lines that are no neighbours", () => {
  const [TOP, END] = ["def opening(self):\n    return self.door", "def closing(self):\n    return self.gate"];

  it.each<[Sender, Entry[]]>([
    ["codex", codex.run("sed -n '4,5p;60,61p' shop.py", `${TOP}\n${END}\n`)],
    ["claude", claude.run("sed -n '4,5p' shop.py && sed -n '60,61p' shop.py", `${TOP}\n${END}`)],
    [
      "opencode",
      opencode.run("nl -ba shop.py | sed -n '4,5p;60,61p'", `${numbered(TOP, "\t", 4)}\n${numbered(END, "\t", 60)}\n`),
    ],
    ["claude", [...claude.read("shop.py", END, 60), ...claude.read("shop.py", TOP, 4)]],
  ])("each have their own heading, from %s (%#)", async (sender, read) => {
    expect((await folded(sender, read)).files).toBe(shown("shop.py", ["from line 4", TOP], ["from line 60", END]));
  });

  it("have no line number after a part that the client cut out", async () => {
    const output = `Warning: truncated output (original token count: 9)\nTotal output lines: 900\n\n${TOP}\nlet b…50 tokens truncated… = 2;\n${END}`;
    expect((await folded("codex", codex.run("cat a.py", output))).files).toBe(shown("a.py", [START, TOP], ["", END]));
  });

  it("are no excerpt where a search has printed them", async () => {
    const { files, block } = await folded("codex", codex.run("grep -A1 def shop.py", `${TOP}\n--\n${END}`));
    expect([files, block.includes(`→ ${TOP}\n--\n${END}`)]).toEqual(["", true]);
  });
});

describe("of a file that does not fit", () => {
  const line = (at: number) => `\tconst old${at}: Promise<User> = load("<b>");`;
  const source = Array.from({ length: 1_500 }, (_, n) => line(n + 1));

  it("the lines around each edit stay, under their own numbers", async () => {
    const edits = [200, 900].map((at) => claude.edit("/p/a.ts", `old${at}:`, `new${at}:`));
    const { files } = await folded("claude", claude.read("/p/a.ts", source.join("\n")), ...edits);
    expect([195, 205, 895, 905, 1_400].map((at) => files.includes(line(at)))).toEqual([true, true, true, true, false]);
    const excerpts = files.split("[item, from line ").slice(1);
    expect(excerpts.length).toBeGreaterThan(1);
    for (const excerpt of excerpts) {
      const numbers = (excerpt.match(/(?<=const \w{3})\d+/g) ?? []).map(Number);
      expect(numbers).toEqual(numbers.map((_, at) => Number.parseInt(excerpt, 10) + at));
    }
  });

  it("the lines that the latest talk names stay", async () => {
    const read = claude.read("/p/a.go", source.with(1_200, "func retryLater() {").join("\n"));
    const { files } = await folded("claude", read, reply("The fault is in retryLater."), user("Fix it."));
    expect([1_195, 1_205, 1_400].map((at) => files.includes(line(at)))).toEqual([true, true, false]);
  });
});

describe("an agent that no table knows", () => {
  it.each([
    ["read_file", { path: "src/a.ts" }],
    ["str_replace_editor", { command: "view", path: "src/a.ts" }],
    ["openDocument", { filePath: "src/a.ts" }],
    ["run", { command: "cat src/a.ts" }],
  ])("keeps what %s %j returned, as a quotation", async (name, args) => {
    const { files, list } = await folded("unknown", step(name, args, FILE));
    expect([files, list("Files read")]).toEqual([shown("src/a.ts", ["as a tool returned it", FILE]), ["src/a.ts"]]);
  });

  it("keeps what it gave to a tool, and loses the lines that the tool may have replaced", async () => {
    const lines = ["const first = 1;", "const second = 2;", "const third = 3;"];
    const edit = { command: "str_replace", path: "a.ts", old_str: lines[1], new_str: "const second = 22;" };
    const { files, record } = await folded(
      "unknown",
      step("str_replace_editor", { command: "view", path: "a.ts" }, lines.join("\n")),
      step("str_replace_editor", edit, "Edited."),
      step("write_file", { path: "文書/説明 1.md", content: "説明はここに書いてあります。" }, "Saved."),
      step("write_file", { path: "b.ts", content: "const lost = true;" }, "Error: the disk is full"),
      step("write_file", { path: "c.ts", content: "const lost = true;" }, "ENOSPC"),
    );
    const [returned, given] = ["as a tool returned it", "as a tool was given it"];
    expect(files.split(/\n(?=<tool)/)).toEqual([
      shown("a.ts", [returned, lines[0]], [returned, lines[2]], [given, edit.new_str]),
      shown('"文書/説明 1.md"', [given, "説明はここに書いてあります。"]),
    ]);
    expectInOrder(
      record,
      '"command":"str_replace"',
      'write_file {"path":"文書/説明 1.md"',
      'write_file {"path":"b.ts"',
    );
  });

  it.each([
    ["run", { command: "git stash" }],
    ["delete_file", { path: "a.ts" }],
    ["refactor", { steps: [{ rename: "main", within: "a.ts" }] }],
  ])("loses its copy after %s %j, and no other file's", async (name, args) => {
    const read = (path: string) => step("read_file", { path }, `${FILE}\n// the end of ${path}`);
    const { files } = await folded("unknown", read("a.ts"), step(name, args, "ok"), read("b.ts"));
    expect(files.match(/file=\S+>/g)).toEqual(["file=b.ts>"]);
  });
});
