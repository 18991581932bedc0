// Cline 3, whose model writes calls as XML and gets their results in user messages.
import { stripVTControlCharacters } from "node:util";
import { ROOT } from "../workspace.ts";
import { type Client, linesOf } from "./client.ts";

/** Cline names the call on a line before the result. */
function call(name: string, args: Record<string, string>, result: string) {
  const subject = args.path ?? args.command ?? args.question;
  return {
    name,
    args,
    result: `[${name}${subject ? ` for '${subject}'` : ""}] Result:\n${result || "(tool did not return anything)"}`,
  };
}

const failed = (error: string) => `The tool execution failed with the following error:\n<error>\n${error}\n</error>`;
const saved = (name: string, text: string) =>
  `The content was successfully saved to ${name}.\n\nHere is the full, updated content of the file that was saved:\n\n` +
  `<final_file_content path="${name}">\n${text}\n</final_file_content>\n\n` +
  "IMPORTANT: For any future changes to this file, use the final_file_content shown above as your reference.";
const execute = (command: string, result: string) =>
  call("execute_command", { command, requires_approval: "false" }, result);

function terminal(output: string) {
  const lines = linesOf(stripVTControlCharacters(output));
  const kept =
    lines.length > 500 ? [...lines.slice(0, 250), "... (output truncated) ...", ...lines.slice(-250)] : lines;
  return kept.join("\n").trim();
}

export const cline: Client = {
  name: "Cline",
  dialects: ["chat"],
  headers: () => ({ "user-agent": "Cline/3.40.0", "http-referer": "https://cline.bot", "x-title": "Cline" }),
  tools: {},
  prompt: `You are Cline, a highly skilled software engineer.\n\nCurrent Working Directory: ${ROOT}`,
  writesXml: true,
  opening: (request) => [
    {
      role: "user",
      words: `<task>\n${request}\n</task>`,
      notice: `<environment_details>\n# Current Working Directory (${ROOT}) Files\npackage.json\n</environment_details>`,
    },
  ],
  shell(command, { output, code }, { history }) {
    const exit = code ? `Command failed with exit code ${code}.` : "Command executed successfully (exit code 0).";
    // Earlier releases do not report the exit code.
    const status = history.seed % 2 ? exit : "Command executed.";
    return execute(command, status + (terminal(output) && `\nOutput:\n${terminal(output)}`));
  },
  afterCall(made, { running }) {
    const jobs = running.map(({ job }) => job).filter(({ id }) => !id);
    const list = jobs.map(({ command }) => `\n## Original command: \`${command}\``).join("");
    const terminals = list && `# Actively Running Terminals${list}\n\n`;
    made.addition = `<environment_details>\n# VSCode Open Tabs\n(No open tabs)\n\n${terminals}# Current Mode\nACT MODE\n</environment_details>`;
    made.sightings = [...(made.sightings ?? []), ...jobs.map((job) => ({ job, isRunning: true }))];
  },
  read: ({ path, name, text }) =>
    call("read_file", { path: name }, text ?? failed(`Error reading file: File not found: ${path}`)),
  edit({ name, text, old, fresh }) {
    const args = { path: name, diff: `\n------- SEARCH\n${old}\n=======\n${fresh && `${fresh}\n`}+++++++ REPLACE\n` };
    // The first match is replaced, and the old text stands for whole lines.
    if (text.includes(`${old}\n`)) {
      const after = text.replace(`${old}\n`, () => fresh && `${fresh}\n`);
      return { ...call("replace_in_file", args, saved(name, after)), after };
    }
    const reverted = `The file was reverted to its original state:\n\n<file_content path="${name}">\n${text}\n</file_content>`;
    return call(
      "replace_in_file",
      args,
      failed(`The SEARCH block:\n${old}\n...does not match anything in the file.\n\n${reverted}`),
    );
  },
  write: ({ name }, content, fails) =>
    call(
      "write_to_file",
      { path: name, content: `\n${content}` },
      fails ? failed("Error writing file: ENOTDIR: not a directory") : saved(name, content),
    ),
  refusal({ name, args }, reason) {
    const feedback = reason ? `\nThe user provided the following feedback:\n<feedback>\n${reason}\n</feedback>` : "";
    return call(name, args as Record<string, string>, `The user denied this operation.${feedback}`).result;
  },
  jobs: {
    start: ({ command }, output) =>
      execute(
        command,
        `Command is still running in the user's terminal.\nHere's the output so far:\n${terminal(output)}\n\nYou will be updated on the terminal status and new output in the future.`,
      ),
    end: () => undefined,
  },
  ask: ([[question, answer]]) => call("ask_followup_question", { question }, `<answer>\n${answer}\n</answer>`),
  turn: (result, words) =>
    call(
      "attempt_completion",
      { result },
      `The user has provided feedback on the results. Consider their input to continue the task, and then attempt completion again.\n<feedback>\n${words}\n</feedback>`,
    ),
};
