// Real text for threads: code and prose, with a quarter of the pieces in other scripts.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fromChat } from "../test/support/threads.ts";
import { ROOT } from "./processes.ts";
import { random } from "./stats.ts";

/** Gives a piece of about this many bytes. */
export type Text = (bytes: number) => string;

const CODE = ["{src,test}/**/*.ts", "docs/*.md", "node_modules/@types/node/*.d.ts", "node_modules/hono/dist/**/*.js"];
const TRANSLATED = [
  "node_modules/zod/src/v4/locales/{ar,bg,el,fa,he,hy,ja,ka,km,ko,ru,ta,th,uk,vi,zh-CN,zh-TW}.ts",
  "node_modules/@biomejs/biome/README.*.md",
];

function readAll(patterns: string[], folder: string) {
  const paths = globSync(patterns, { cwd: folder }).sort();
  if (paths.length === 0) throw new Error(`${folder} has no file like ${patterns[0]}`);
  return paths.map((path) => readFileSync(join(folder, path), "utf8"));
}

function piecesOf(texts: string[]): Text {
  const pool = Buffer.from(texts.join("\n"));
  return (bytes) => {
    const start = Math.floor(random() * Math.max(0, pool.length - bytes));
    return pool.toString("utf8", start, start + bytes).replaceAll("\ufffd", "");
  };
}

function transcriptTexts(json: string) {
  const transcript = JSON.parse(json);
  return fromChat(transcript.messages ?? transcript).flatMap((entry) =>
    entry.role === "tool" ? entry.results.map(({ text }) => text) : (entry.text ?? []),
  );
}

/** `transcripts` is a folder of JSON files that hold Chat Completions messages. */
export function loadText(transcripts?: string): Text {
  if (transcripts) return piecesOf(readAll(["*.json"], transcripts).flatMap(transcriptTexts));
  const [code, translated] = [CODE, TRANSLATED].map((patterns) => piecesOf(readAll(patterns, ROOT)));
  return (bytes) => (random() < 0.25 ? translated : code)(bytes);
}
