import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { policySchema } from "../../src/compaction/policy.ts";
import { SUMMARY_PROMPT } from "../../src/compaction/prompt.ts";

const read = (path: string) => readFileSync(path, "utf8");

it("publishes the summary prompt that is in use", () => {
  expect(read("docs/compaction.md")).toContain(SUMMARY_PROMPT);
});

it("documents every policy field", () => {
  expect(Object.keys(policySchema.shape).filter((field) => !read("docs/policy.md").includes(`\`${field}`))).toEqual([]);
});

it("links only to pages and headings that exist", () => {
  const pages = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];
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
      if (anchor) expect(anchors(target), `${page} links to ${path}`).toContain(anchor);
    }
  }
});
