// Reads one of the gateway's blocks as lines and elements, each under its section.

const HEADINGS = {
  plan: "The agent's latest plan",
  todos: "The agent's to-do list",
  changed: "Files changed",
  read: "Files read",
  conversation: "(?:The conversation|The steps after this call)",
  loaded: "Skills and rules",
  output: "Output of calls",
  open: "Open work",
  files: "Parts of files",
  names: "Other names seen",
};

export type Section = keyof typeof HEADINGS | "unknown";

export interface Line {
  section: Section;
  /** The whole line, or the whole element. */
  source: string;
  tag?: string;
  attributes: string;
  body: string;
}

const ELEMENT_OR_LINE = /^<(user|agent|system|foldgate_notice|foldgate_loaded|tool) ([^>\n]*)>(.*?)<\/\1>$|^[^\n]+/gms;

/** The prose with which a block opens is left out. Elements before any heading continue the conversation. */
export function parseBlock(text: string): Line[] {
  const lines: Line[] = [];
  let section: Section | undefined;
  for (const [source, tag, attributes = "", body = ""] of text.matchAll(ELEMENT_OR_LINE)) {
    if (!tag && source.startsWith("#")) {
      const known = Object.entries(HEADINGS).find(([, heading]) => new RegExp(`^### ${heading}`).test(source));
      section = (known?.[0] as Section) ?? "unknown";
      if (known) continue;
    }
    if (/^(?:<|- )/.test(source)) section ??= "conversation";
    if (section && source.trim() !== "…") lines.push({ section, source, tag, attributes, body });
  }
  return lines;
}
