import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { policySchema } from "../../src/policy/schema.ts";
import { SUMMARY_PROMPT } from "../../src/summarizer/prompt.ts";

const read = (path: string) => readFileSync(path, "utf8");
const pages = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];

it("publishes the summary prompt that is in use", () => {
  expect(read("docs/compaction.md")).toContain(SUMMARY_PROMPT);
});

it("documents every policy field", () => {
  expect(Object.keys(policySchema.shape).filter((field) => !read("docs/policy.md").includes(`\`${field}`))).toEqual([]);
});

it("links only to pages and headings that exist", () => {
  const anchors = (text: string) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of pages) {
    for (const [, path, anchor] of read(page).matchAll(/]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = read(path ? join(dirname(page), path) : page);
      if (anchor) expect.soft(anchors(target), `${page} links to ${path}`).toContain(anchor);
    }
  }
});

it("shows only commands and options that exist", async () => {
  const program = await createProgram("--help");
  const unknown: string[] = [];
  for (const page of pages) {
    for (const [line, words] of read(page).matchAll(/(?<=^|`|npx |&& )foldgate ((?:(?! -- | # | && )[^`)\n])+)/gm)) {
      let command = program;
      for (const word of words.trim().split(/ +/)) {
        const isOption = word.startsWith("--");
        const next = command.commands.find((one) => one.name() === word);
        const isKnown = isOption
          ? word === "--help" || command.options.some(({ long }) => long === word)
          : next || command.commands.length === 0;
        if (!isKnown) unknown.push(`${page}: ${word} in ${line}`);
        command = next ?? command;
      }
    }
  }
  expect(unknown).toEqual([]);
});
