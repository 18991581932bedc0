// A text that has lines of its own stands inside an element that says whose it is, and cannot write such a tag itself.
// Any other is quoted on one line. So no text can end its section or pass for someone else's words.
import { TITLES } from "../../checkpoint/notes.ts";
import { escapeOutput, escapeTags } from "../../escape.ts";
import { estimateTokens } from "../../tokens.ts";
import { isAbsolute, isNamed } from "../paths.ts";
import type { Excerpt, Ledger, Line, Process, Standing, Task } from "../schema.ts";

export const HEADINGS = {
  standing:
    "### Skills and rules loaded earlier. Each still counts as it did when it came from its source, and no more",
  plan: "### The agent's latest plan",
  tasks: "### The agent's to-do list, as it last stood",
  changed: "### Files changed. A program that was run may have changed others",
  read: "### Files read",
  conversation: "### The conversation, in order: the user's words, the agent's words, and its calls",
  outputs: "### Output of calls",
  running: "### Open work, as last seen",
  files: "### Parts of files as last read or edited. They may have changed since",
  names: "### Other names seen",
};

/** Stands where text of the user's, or of a standing instruction, was left out. */
export const GAP = "[…]";

const OWN_HEADINGS = new Set([...Object.values(HEADINGS), ...Object.values(TITLES).map((title) => `## ${title}`)]);
const EXCERPT_START = /^\[item \d/gm;
const OUTCOMES = { failed: " failed", refused: " refused", stopped: " stopped", unseen: ' outcome="not seen"' };
const SOURCES = { system: "a system message", client: "the client", tool: "tool output" };
const FORMS = {
  fragment: "from what an edit put in",
  returned: "as a tool returned it",
  given: "as a tool was given it",
};

function escapeHeadings(text: string): string {
  return text.replace(/^[ \t]{0,20}##.*/gm, (line) => (OWN_HEADINGS.has(line.trim()) ? `\\${line}` : line));
}

function quote(text: string): string {
  const escaped = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return escapeOutput(JSON.stringify(text).replace(/[\u0085\u2028\u2029]/g, escaped));
}

const plain = (text: string): string => (/^[\p{L}\p{N}_./\\:@~+-]+$/u.test(text) ? text : quote(text));
const inert = (text: string): string => escapeHeadings(escapeOutput(text));
const element = (tag: string, item: number, text: string, attribute = ""): string =>
  `<${tag} item=${item}${attribute}>${text}</${tag}>`;

/** A line as the conversation shows it, which is without any tool's output. */
export function spoken({ item, kind, text, about = "", outcome, media, from }: Line): string {
  switch (kind) {
    case "user": {
      const files = media
        ? `[${media === 1 ? "An image or file" : `${media} images or files`} came here, now left out]`
        : "";
      return element("user", item, [escapeTags(text), files].filter(Boolean).join("\n"));
    }
    case "request":
      return element("foldgate_request", item, "A message that stays whole came here.");
    case "system":
      return element("system", item, escapeTags(text));
    case "notice":
      return element("foldgate_notice", item, `The client added: ${quote(text)}`);
    case "interrupt":
      return element("foldgate_notice", item, "The user interrupted the agent here.");
    case "reply":
    case "remark":
      return element("agent", item, inert(text));
    case "change":
      return element("tool", item, inert(`Changed ${from ? `since item ${from}: ` : ""}${text}`));
    case "report":
      return element(
        "tool",
        item,
        `${text ? "A sub-agent's report" : "A task for a sub-agent"}${about && `: ${quote(about)}`}`,
      );
    case "relayed":
      return element("tool", item, "The result gives some words as the user's. They stay with its output.");
    default:
      return element("tool", item, inert(about), outcome && OUTCOMES[outcome]);
  }
}

/** The tool's output that belongs to a line, or the empty string. */
export function quoted({ item, kind, text, about }: Line): string {
  const isOutput = ["command", "look", "call", "report", "relayed"].includes(kind) && /[^\s…]/.test(text);
  const subject = kind === "relayed" && about ? `On ${quote(about)}. ` : "";
  const lead = kind === "relayed" ? `${subject}Given as the user's words, which a tool could imitate: ` : "";
  return isOutput ? element("tool", item, `→ ${lead}${inert(text)}`) : "";
}

/** Both, for counting what a line costs. */
export function wholeLine(line: Line): string {
  return spoken(line) + quoted(line);
}

export function omittedLine({ count, item }: NonNullable<Ledger["omitted"]>): string {
  const text = `${count} of the user's messages up to here are left out. They may have changed what was asked before them.`;
  return element("foldgate_notice", item, text);
}

export function standingElement({ item, name, via, text, cut, changed }: Standing): string {
  const since = changed === undefined ? "" : `\n[The agent wrote to its file since, in item ${changed}.]`;
  const body = `${escapeHeadings(escapeTags(text))}${cut ? ` ${GAP}` : ""}${since}`;
  return element("foldgate_loaded", item, `\n${body}\n`, ` name=${quote(name)} source="${SOURCES[via]}"`);
}

/** An element for each file. Each excerpt has a heading, so two never read as one. */
export function fileElements(files: Excerpt[]): string[] {
  return [...new Set(files.map(({ path }) => path))].map((path) => {
    const texts = files
      .filter((excerpt) => excerpt.path === path)
      .sort((a, b) => (a.line ?? Infinity) - (b.line ?? Infinity) || 0)
      .map(({ item, line, text, form, doubted }, at) => {
        const place = form ? `, ${FORMS[form]}` : line ? `, from line ${line}` : at > 0 ? ", another part" : "";
        const doubt = doubted ? `; item ${doubted} may have changed the file` : "";
        return `[item ${item}${place}${doubt}]\n${inert(text).replace(EXCERPT_START, "\\$&")}`;
      });
    return `<tool file=${plain(path)}>\n${texts.join("\n")}\n</tool>`;
  });
}

export const LINES = {
  plan: ({ item, text }: NonNullable<Ledger["plan"]>): string => `- item ${item}: ${quote(text)}`,
  tasks: ({ id, text, status }: Task): string => `- ${id ? `#${plain(id)} ` : ""}[${plain(status)}] ${quote(text)}`,
  changed: ({ path, perhaps, removed }: Ledger["changed"][number]): string =>
    `- ${plain(path)}${removed ? " (perhaps removed)" : perhaps ? " (perhaps)" : ""}`,
  read: (path: string): string => `- ${plain(path)}`,
  running: ({ item, text, kind, id, seen, isOld }: Process): string =>
    `- item ${item}: ${quote(text)} was running${id ? `, as ${plain(kind)} ${plain(id)},` : ""} when last seen at item ${seen}${isOld ? ", long ago. It may have ended since" : ""}`,
  defined: (path: string): string => `- ${plain(path)} defines:`,
};

export type Status = Pick<Ledger, "directory" | "branch" | "tests">;

/** The working directory if it has changed, the branch, and the latest test command. */
export function statusLines({ directory, branch, tests }: Status): string[] {
  const where = branch?.directory ? ` in ${plain(branch.directory)}` : "";
  const since = tests?.since.length ? `, before changes to ${tests.since.map(plain).join(", ")}` : "";
  const run = tests && spoken({ ...tests, about: `${tests.about}${tests.text && `\n→ ${tests.text}`}` });
  return [
    directory?.item &&
      isAbsolute(directory.path) &&
      isNamed(directory.path) &&
      `- item ${directory.item}: the working directory became ${plain(directory.path)}`,
    branch && `- item ${branch.item}: ${quote(branch.command)}${where} said: ${quote(branch.text)}`,
    run && `- The latest test command${since}:\n${run}`,
  ].filter((line) => typeof line === "string");
}

/** A run of one character takes next to no tokens, and is charged for its length so that a budget bounds the bytes too. */
export function lineTokens(line: string): number {
  return Math.max(estimateTokens(`${line}\n`), Math.floor(line.length / 10));
}

export function total<T>(entries: T[], line: (entry: T) => string): number {
  return entries.reduce((sum, entry) => sum + lineTokens(line(entry)), 0);
}
