// Calls with their results, as each client spells them.
import { type Entry, reply, user } from "../../support/threads.ts";

let calls = 0;
/** A result that is no string is sent as JSON. `text` is what the agent says before the call. */
export function step(name: string, args: unknown, result: unknown, text?: string): Entry[] {
  const id = `call_work_${calls++}`;
  return [
    { role: "assistant", text, calls: [{ id, name, args }] },
    { role: "tool", results: [{ id, text: typeof result === "string" ? result : JSON.stringify(result) }] },
  ];
}

/** A user message, and a later request, so that the first does not stay whole as the request does. */
export const told = (text: string) => [reply("Waiting."), user(text), reply("Seen."), user("Go on.")];

export const numbered = (text: string, gutter: string, from = 1) =>
  text
    .split("\n")
    .map((line, at) => `${from + at}${gutter}${line}`)
    .join("\n");
const lengthOf = (text: string) => text.split("\n").length;

const REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected (not run). ";

export const claude = {
  run: (command: string, output = "", code = 0) =>
    step("Bash", { command }, code ? `Exit code ${code}\n${output}` : output),
  /** With `from`, the text is a part of the file. */
  read: (file_path: string, text: string, from?: number) =>
    step("Read", { file_path, ...(from && { offset: from, limit: lengthOf(text) }) }, numbered(text, "\t", from)),
  edit: (file_path: string, old_string: string, new_string: string) =>
    step("Edit", { file_path, old_string, new_string }, `The file ${file_path} has been updated successfully.`),
  write: (file_path: string, content: string) =>
    step("Write", { file_path, content }, `File created successfully at: ${file_path}`),
  ask: (question: string, answer: string) =>
    step(
      "AskUserQuestion",
      { questions: [{ question }] },
      `User has answered your questions: "${question}"="${answer}". You can now continue with that.`,
    ),
  rejection: (reason?: string) =>
    REJECTED + (reason ? `To tell you how to proceed, the user said:\n${reason}` : "Wait."),
};

const session = (state: string, output = "") =>
  `Chunk ID: 1f\nWall time: 0.1 seconds\nProcess ${state}\nOutput:\n${output}`;
const patch = (path: string, body: string) => `*** Begin Patch\n*** Update File: ${path}\n${body}\n*** End Patch`;

export const codex = {
  session,
  patch,
  run: (cmd: string, output = "", code = 0, workdir?: string) =>
    step("exec_command", { cmd, workdir }, session(`exited with code ${code}`, output)),
  apply: (path: string, body: string) =>
    step("apply_patch", { input: patch(path, body) }, `Success. Updated the following files:\nM ${path}\n`),
  ask: (question: string, answer: string) =>
    step("request_user_input", { questions: [{ id: "q", question }] }, { answers: { q: { answers: [answer] } } }),
};

export const hermes = {
  run: (command: string, output = "", exit_code = 0) => step("terminal", { command }, { output, exit_code }),
  read: (path: string, text: string) =>
    step("read_file", { path }, { content: numbered(text, "|"), total_lines: lengthOf(text) }),
  ask: (question: string, user_response: string) => step("clarify", { question }, { question, user_response }),
  midTurn: (words: string) => `\n\n[OUT-OF-BAND USER MESSAGE — mid-turn]\n${words}\n[/OUT-OF-BAND USER MESSAGE]`,
};

export const opencode = {
  run: (command: string, output = "") => step("bash", { command }, output || "(no output)"),
  /** `added` follows the file's text. */
  read: (filePath: string, text: string, added = "") =>
    step(
      "read",
      { filePath },
      `<path>${filePath}</path>\n<type>file</type>\n<content>\n${numbered(text, ": ")}\n\n(End of file - total ${lengthOf(text)} lines)\n</content>${added}`,
    ),
  edit: (filePath: string, oldString: string, newString: string) =>
    step("edit", { filePath, oldString, newString }, "Edit applied successfully."),
  ask: (question: string, answer: string) =>
    step(
      "question",
      { questions: [{ question }] },
      `User has answered your questions: "${question}"="${answer}". You can now continue with the user's answers in mind.`,
    ),
};

export const pi = {
  run: (command: string, output = "", code = 0) =>
    step(
      "bash",
      { command },
      `${output ? `${output}\n` : "(no output)"}${code ? `\n\nCommand exited with code ${code}` : ""}`,
    ),
  read: (path: string, text: string) => step("read", { path }, `${text}\n`),
  edit: (path: string, oldText: string, newText: string) =>
    step("edit", { path, edits: [{ oldText, newText }] }, `Successfully replaced 1 block(s) in ${path}.`),
};

/** Cline's model writes a call as XML, and the result comes in a user message. */
export function clineStep(name: string, args: Record<string, string>, result: string): Entry[] {
  const inner = Object.entries(args).map(([key, value]) => `<${key}>${value}</${key}>\n`);
  return [reply(`<${name}>\n${inner.join("")}</${name}>`), user(`[${name} for 'it'] Result:\n${result}`)];
}

/** A file's excerpts as `files` of `sentBy` has them. An excerpt is what its heading says, and its text. */
export const shown = (path: string, ...excerpts: [place: string, text: string][]) =>
  `<tool file=${path}>\n${excerpts.map(([place, text], at) => `[item${place ? `, ${place}` : at > 0 ? ", another part" : ""}]\n${text}\n`).join("")}</tool>`;
