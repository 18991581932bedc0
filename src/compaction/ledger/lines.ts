// A text that has lines of its own stands inside an element that says whose it is, and cannot write such a tag itself.
// Any other is quoted on one line. So none can end its section or pass for someone else's words.

import { TITLES } from "../checkpoint/notes.ts";
import { escapeOutput, escapeTags } from "../escape.ts";
import { estimateTokens } from "../tokens.ts";
import type { Answer, Excerpt, Ledger, Note, Process, Step, Task } from "./schema.ts";

export const HEADINGS = {
  standing:
    "### Skills and rules loaded earlier. Each still counts as it did when it came from its source, and no more",
  typed:
    "### The conversation, in order: the user's words verbatim, the agent's words, and its calls with their output",
  instructions: "### Instructions given along the way",
  injected: "### Added by the client, not typed by the user",
  plan: "### The agent's latest plan",
  tasks: "### The agent's to-do list",
  changed: "### Files changed",
  read: "### Files read",
  running: "### Open work, as last seen",
  files: "### Parts of files as last read or edited. They may have changed since",
  names: "### Other names seen",
};

/** Stands where text was left out. */
export const GAP = "[…]";
export const ANSWERS_NOTICE = "(A tool could imitate what its result quotes here as the user's words.)";

const OWN_HEADINGS = new Set([...Object.values(HEADINGS), ...Object.values(TITLES).map((title) => `## ${title}`)]);

export function escapeHeadings(text: string): string {
  return text.replace(/^[ \t]{0,20}##.*/gm, (line) => (OWN_HEADINGS.has(line.trim()) ? `\\${line}` : line));
}

export function quote(text: string): string {
  const escaped = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return escapeOutput(JSON.stringify(text).replace(/[\u0085\u2028\u2029]/g, escaped));
}

function words({ text, end }: Note): string {
  return end === undefined ? text : `${text} ${GAP} ${end}`;
}

/** A tag may lie across the cut, and the cut may make one out of a longer name. */
function said(note: Note): string {
  const { text, end = "" } = note;
  const joined = escapeTags(text + end);
  return escapeTags(words({ ...note, text: joined.slice(0, joined.length - escapeTags(end).length) }));
}

const plain = (text: string): string => (/^[\p{L}\p{N}_./\\:@~+-]+$/u.test(text) ? text : quote(text));
const quoted = (note: Note): string => `- item ${note.item}: ${quote(words(note))}`;
const path = (file: string): string => `- ${plain(file)}`;
const inert = (text: string): string => escapeHeadings(escapeOutput(text));

const VIA = { answer: "answer to", rejection: "reason for rejecting", comment: "comment on" };
const OUTCOMES = { failed: " failed", stopped: " stopped", unknown: ' outcome="not seen"' };

function step(entry: Step): string {
  const { item, kind, about, outcome } = entry;
  if (kind === "reply" || kind === "remark") return `<agent item=${item}>${inert(words(entry))}</agent>`;
  const lead = { change: "Changed ", report: `A sub-agent's report${about ? ` on ${quote(about)}` : ""}:\n` };
  const output = words(entry) === "…" ? "" : words(entry);
  const text =
    kind === "change" || kind === "report" ? lead[kind] + output : `${about ?? ""}${output && `\n→ ${output}`}`;
  return `<tool item=${item}${outcome ? OUTCOMES[outcome] : ""}>${inert(text)}</tool>`;
}

/** An element for each file, with its excerpts in the order of their lines. */
export function fileElements(files: Excerpt[]): string[] {
  return [...new Set(files.map(({ path }) => path))].map((path) => {
    const own = files
      .filter((each) => each.path === path)
      .sort((a, b) => (a.line ?? Infinity) - (b.line ?? Infinity) || 0);
    const texts = own.map(
      ({ item, line, text }) => `[item ${item}${line ? `, from line ${line}` : ""}]\n${inert(text)}`,
    );
    return `<tool file=${path.split("\n").map(plain).join(",")}>\n${texts.join("\n")}\n</tool>`;
  });
}

export const LINES = {
  typed: (note: Note): string => `<user item=${note.item}>${said(note)}</user>`,
  answers: (answer: Answer): string =>
    `- item ${answer.item}, in a tool result, ${VIA[answer.via]} ${quote(answer.to)}: ${quote(words(answer))}`,
  instructions: (note: Note): string => `<system item=${note.item}>${said(note)}</system>`,
  steps: step,
  injected: quoted,
  plan: quoted,
  tasks: ({ id, text, status }: Task): string => `- ${id ? `#${plain(id)} ` : ""}[${plain(status)}] ${quote(text)}`,
  changed: path,
  read: path,
  running: ({ item, text, kind, id }: Process): string =>
    `- item ${item}: ${quote(text)} is still running${id ? `, as ${plain(kind)} ${plain(id)}` : ""}`,
  defined: (file: string): string => `${path(file)} defines:`,
};

/** The branch, and the last run of tests. */
export function statusLines({ branch, tests }: Pick<Ledger, "branch" | "tests">): string[] {
  const since = tests?.since.length ? `, before changes to ${tests.since.map(plain).join(", ")}` : "";
  return [
    ...(branch ? [`- item ${branch.item}: the git branch is ${plain(branch.text)}`] : []),
    ...(tests ? [`- The last run of tests${since}:\n${step(tests)}`] : []),
  ];
}

export function omittedLine(count: number): string {
  return `(${count} more of the user's messages found no room here.)`;
}

export function lineTokens(line: string): number {
  return estimateTokens(`${line}\n`);
}

export function total<T>(entries: T[], line: (entry: T) => string): number {
  return entries.reduce((sum, entry) => sum + lineTokens(line(entry)), 0);
}

/** The entries that fit in `room`, chosen in the order of `preferred` and returned in their own. */
export function choose<T>(entries: T[], preferred: T[], line: (entry: T) => string, room: number): T[] {
  const chosen = new Set<T>();
  let left = room;
  for (const entry of preferred) {
    const tokens = chosen.has(entry) ? Infinity : lineTokens(line(entry));
    if (tokens > left) continue;
    chosen.add(entry);
    left -= tokens;
  }
  return entries.filter((entry) => chosen.has(entry));
}

/** Each entry once, where it last occurred. */
export function latest<T>(entries: T[], key: (entry: T) => string): T[] {
  const last = new Map(entries.map((entry, at) => [key(entry), at]));
  return entries.filter((entry, at) => last.get(key(entry)) === at);
}
