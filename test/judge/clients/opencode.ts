// opencode 1.19. Its shell does not report an exit code.
import { ROOT } from "../workspace.ts";
import { type Client, linesOf, looseMatch, nextTodos, numbered, replaced } from "./client.ts";

function shortened(output: string) {
  const lines = output.split("\n");
  if (lines.length <= 2_000) return output || "(no output)";
  return `...output truncated...\n\nFull output saved to: /tmp/opencode/tool-output/tool_1\n\n${lines.slice(-2_000).join("\n")}`;
}

export const opencode: Client = {
  name: "opencode",
  dialects: ["chat", "responses", "messages"],
  headers: (thread) => ({
    "user-agent": "opencode/1.19.5 ai-sdk/provider-utils/4.0.23 runtime/bun/1.4.4",
    "x-opencode-session-id": thread,
    "x-session-affinity": thread,
    "x-session-id": thread,
  }),
  tools: {
    bash: "command timeout workdir",
    edit: "filePath oldString newString replaceAll",
    glob: "pattern path",
    grep: "pattern path include",
    question: "questions",
    read: "filePath offset limit",
    skill: "name",
    task: "description prompt subagent_type",
    todowrite: "todos",
    webfetch: "url format",
    write: "content filePath",
  },
  prompt: `You are opencode.\n<env>\n  Working directory: ${ROOT}\n  Workspace root folder: ${ROOT}\n</env>`,
  takesWorkdir: true,
  shell: (command, { output }, _, workdir) => ({ name: "bash", args: { command, workdir }, result: shortened(output) }),
  read({ path, text }, range) {
    const call = { name: "read", args: { filePath: path, ...range } };
    if (text === undefined) return { ...call, result: `File not found: ${path}`, isError: true };
    const lines = linesOf(text.replaceAll("\r\n", "\n"));
    const { offset = 1, limit = 2_000 } = range ?? {};
    if (offset > Math.max(lines.length, 1))
      return {
        ...call,
        result: `Offset ${offset} is out of range for this file (${lines.length} lines)`,
        isError: true,
      };
    const last = offset + limit - 1;
    const cut = (line: string) =>
      line.length > 2_000 ? `${line.slice(0, 2_000)}... (line truncated to 2000 chars)` : line;
    const end =
      last < lines.length
        ? `Showing lines ${offset}-${last} of ${lines.length}. Use offset=${last + 1} to continue.`
        : `End of file - total ${lines.length} lines`;
    const content = numbered(lines.slice(offset - 1, last).map(cut), offset, ": ");
    return {
      ...call,
      result: `<path>${path}</path>\n<type>file</type>\n<content>\n${content}\n\n(${end})\n</content>`,
    };
  },
  edit(edit) {
    const { path, text, old, fresh, all } = edit;
    const call = { name: "edit", args: { filePath: path, oldString: old, newString: fresh, replaceAll: all } };
    let { matches, after } = replaced(edit, all);
    const line = matches === 0 && looseMatch(edit);
    if (line) after = text.replace(line, () => fresh);
    if (after !== undefined) return { ...call, result: "Edit applied successfully.", after };
    const result = matches
      ? "Found multiple matches for oldString. Provide more surrounding context to make the match unique."
      : "Could not find oldString in the file. It must match exactly, including whitespace, indentation, and line endings.";
    return { ...call, result, isError: true };
  },
  write: ({ path }, content, fails) => ({
    name: "write",
    args: { filePath: path, content },
    result: fails ? `BadResource: FileSystem.writeFile (${path})` : "Wrote file successfully.",
    isError: fails,
  }),
  refusal: (_, reason) =>
    `The user rejected permission to use this specific tool call${reason ? ` with the following feedback: ${reason}` : "."}`,
  interruption: (output) =>
    `${output}\n\n<shell_metadata>\nshell tool terminated command after exceeding timeout 120000 ms.\n</shell_metadata>`,
  todo(session) {
    const todos = nextTodos(session).map(({ text, status }) => ({ content: text, status, priority: "high" }));
    return { name: "todowrite", args: { todos }, result: JSON.stringify(todos, null, 2) };
  },
  asksSeveral: true,
  ask: (pairs) => ({
    name: "question",
    args: {
      questions: pairs.map(([question]) => ({
        question,
        header: "Choice",
        options: [{ label: "yes" }, { label: "no" }],
      })),
    },
    result: `User has answered your questions: ${pairs.map(([q, a]) => `"${q}"="${a}"`).join(", ")}. You can now continue with the user's answers in mind.`,
  }),
  delegate: (prompt, report, { random }) => ({
    name: "task",
    args: { description: "Survey", prompt, subagent_type: "general" },
    result: `<task id="ses_${random.hex(26)}" state="completed">\n<task_result>\n${report}\n</task_result>\n</task>`,
  }),
  placeholder: () => "[Old tool result content cleared]",
};
