// pi 1.11. Its reads have no line numbers.
import { dirname } from "node:path";
import { ROOT } from "../workspace.ts";
import { type Client, linesOf, replaced } from "./client.ts";

function shortened(output: string) {
  const lines = linesOf(output);
  if (lines.length <= 2_000) return output || "(no output)";
  const note = `[Showing lines ${lines.length - 1_999}-${lines.length} of ${lines.length}. Full output: /tmp/pi-bash-1.log]`;
  return `${lines.slice(-2_000).join("\n")}\n\n${note}`;
}

export const pi: Client = {
  name: "pi",
  dialects: ["chat", "responses", "messages"],
  headers: (thread) => ({ "user-agent": "pi/1.11.0 (linux; node/v24.16.0; x64)", "x-session-id": thread }),
  tools: { read: "path offset limit", bash: "command timeout", edit: "path edits", write: "path content" },
  prompt: `You are a coding assistant running inside pi.\n\n<cwd>\n${ROOT}\n</cwd>`,
  shell: (command, { output, code }) => ({
    name: "bash",
    args: { command },
    result: shortened(output) + (code ? `\n\nCommand exited with code ${code}` : ""),
    isError: code !== 0,
  }),
  read({ path, name, text }, range) {
    const call = { name: "read", args: { path: name, ...range } };
    if (text === undefined)
      return { ...call, result: `ENOENT: no such file or directory, access '${path}'`, isError: true };
    const lines = text.split("\n");
    const { offset = 1, limit = 2_000 } = range ?? {};
    if (offset > lines.length)
      return { ...call, result: `Offset ${offset} is beyond end of file (${lines.length} lines total)`, isError: true };
    const last = offset + limit - 1;
    const more = range ? `${lines.length - last} more lines in file` : `Showing lines 1-2000 of ${lines.length}`;
    const note = last < lines.length ? `\n\n[${more}. Use offset=${last + 1} to continue.]` : "";
    return { ...call, result: lines.slice(offset - 1, last).join("\n") + note || "(no tool output)" };
  },
  edit(edit) {
    const { name, old, fresh } = edit;
    const call = { name: "edit", args: { path: name, edits: [{ oldText: old, newText: fresh }] } };
    const { matches, after } = replaced(edit, false);
    if (after !== undefined) return { ...call, result: `Successfully replaced 1 block(s) in ${name}.`, after };
    const result = matches
      ? `Found ${matches} occurrences of the text in ${name}. The text must be unique. Please provide more context to make it unique.`
      : `Could not find the exact text in ${name}. The old text must match exactly including all whitespace and newlines.`;
    return { ...call, result, isError: true };
  },
  write: ({ path, name }, content, fails) => ({
    name: "write",
    args: { path: name, content },
    result: fails ? `EEXIST: file already exists, mkdir '${dirname(path)}'` : `Successfully wrote to ${name}`,
    isError: fails,
  }),
  interruption: (output) => `${output}\n\nCommand aborted`,
};
