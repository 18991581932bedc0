import { readFileSync } from "node:fs";

/** The first code block of a language under a heading of docs/clients.md, pointed at `origin`. */
export function documented(heading: string, language: string, origin: string) {
  const page = readFileSync(new URL("../../docs/clients.md", import.meta.url), "utf8");
  const block = page.split(`\n## ${heading}\n`)[1].split(`\`\`\`${language}\n`)[1].split("```")[0];
  return block.replaceAll("http://127.0.0.1:8787", origin);
}
