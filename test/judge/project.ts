// The files that a session starts with. Each has lines of its own, and lines that other files have too.
import type { Random } from "./random.ts";

/** No action removes these folders, so a shell can always enter them. */
export const FOLDERS = ["src", "packages/api", "packages/web"];

export function codeLine(random: Random) {
  const mark = random.mark();
  return random.pick([
    `  const ${mark} = limit + 3;`,
    `\tcheck(${mark}, limit);`,
    `  log("${mark} größer 上限 🙂");`,
    `  if (a < b && ${mark}) retry("$&");`,
    `  // ${mark} ends in spaces  `,
  ]);
}

export function code(random: Random, functions = random.int(2, 6)) {
  const one = () => {
    const body = Array.from({ length: random.int(1, 3) }, () => codeLine(random));
    return [`export function ${random.mark()}(limit) {`, ...body, "  return result;", "}", ""].join("\n");
  };
  return Array.from({ length: functions }, one).join("\n");
}

export function projectFiles(random: Random): Record<string, string> {
  const rows = (length: number, row: (n: number) => string) =>
    Array.from({ length }, (_, i) => `${row(i + 1)}\n`).join("");
  const manifest = () => `{\n  "name": "${random.mark()}",\n  "limit": 3,\n  "private": true\n}\n`;
  return {
    ...Object.fromEntries(
      FOLDERS.flatMap((folder) => [
        [`${folder}/.keep`, ""],
        [`${folder}/index.ts`, code(random)],
      ]),
    ),
    ".gitignore": ".worktrees\n.claude\n",
    ".bump.sh": `cd "$(dirname "$0")" && sed -i 's/limit/limit0/' src/index.ts package.json\n`,
    "package.json": manifest(),
    "packages/api/package.json": manifest(),
    "packages/api/src/index.ts": code(random),
    "src/blank.ts": `\n\n${codeLine(random)}\n\n\n${code(random, 2)}\n\n`,
    "src/größe 表.ts": code(random, 2),
    "legacy/old.ts": code(random, 2),
    Dockerfile: `FROM base\n${rows(6, () => `RUN step ${random.mark()} limit`)}CMD start`,
    "labels.yaml": `limit: 3\nnames:\n${rows(8, (n) => `  ${n}: ${random.mark()}`)}`,
    "counts.tsv": rows(9, (n) => `${n + 4}\t${random.mark()}\tlimit`),
    "dos.txt": rows(6, () => `${random.mark()} limit\r`),
    ...(random.chance(0.3) && { "wide.txt": `${random.mark()}\n${"limit ".repeat(360)}end\n${random.mark()}\n` }),
    ...(random.chance(0.3) && { "rows.txt": rows(2700, (n) => `row ${n} of the set`) }),
  };
}
