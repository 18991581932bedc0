// Hermes Agent 0.19. It sends no header of its own, and its results are Python's JSON.
import { stripVTControlCharacters } from "node:util";
import type { Job } from "../history.ts";
import { ROOT } from "../workspace.ts";
import { type Client, looseMatch, numbered, replaced } from "./client.ts";
import { diff, dumps, shortened } from "./hermes-text.ts";

const NO_MATCH = "Could not find a match for old_string in the file";
const lint = { status: "skipped", message: "No linter for these files" };
const process = (action: string, job: Job, result: object) => ({
  name: "process",
  args: { action, session_id: job.id },
  result: dumps(result),
});

export const hermes: Client = {
  name: "Hermes",
  dialects: ["chat", "responses"],
  headers: () => ({ "user-agent": "OpenAI/Python 2.24.0", "x-stainless-lang": "python" }),
  tools: {
    clarify: "question choices",
    cronjob: "action job_id",
    delegate_task: "goal context tasks",
    execute_code: "code",
    memory: "action target content",
    patch: "mode path old_string new_string replace_all patch",
    process: "action session_id",
    read_file: "path offset limit",
    search_files: "pattern target path",
    session_search: "query",
    skill_manage: "action name",
    skill_view: "name file_path",
    skills_list: "category",
    terminal: "command background timeout workdir notify_on_complete",
    todo: "todos merge",
    vision_analyze: "image_url question",
    write_file: "path content",
  },
  prompt: `You are Hermes Agent.\n\nCurrent working directory: ${ROOT}\n`,
  takesWorkdir: true,
  shell(command, { output, code, directory }, session, workdir) {
    // The directory stays after a failure too, and after a call with `workdir`.
    session.directory = directory;
    const meaning = code === 1 && /^grep [^;&|]*$/.test(command) ? "No matches found (not an error)" : undefined;
    const text = stripVTControlCharacters(shortened(output)).trim();
    const result = dumps({ output: text, exit_code: code, error: null, exit_code_meaning: meaning });
    return { name: "terminal", args: { command, workdir }, result };
  },
  read({ name, text }, range) {
    const { offset = 1, limit = 500 } = range ?? {};
    const total = (text ?? "").split("\n").length - 1;
    const last = offset + limit - 1;
    // The lines keep their last break, so a numbered empty line follows them, whatever the file has there.
    const window = (text?.match(/[^\n]*\n|[^\n]+$/g) ?? []).slice(offset - 1, last).join("");
    const lines = window
      .split("\n")
      .map((line) => (line.length > 2_000 ? `${line.slice(0, 2_000)}... [truncated]` : line));
    const result = dumps({
      content: text === undefined ? "" : numbered(lines, offset, "|"),
      total_lines: total,
      file_size: Buffer.byteLength(text ?? ""),
      truncated: total > last,
      hint:
        total > last
          ? `Use offset=${last + 1} to continue reading (showing ${offset}-${last} of ${total} lines)`
          : undefined,
      is_binary: false,
      is_image: false,
      error: text === undefined ? `File not found: ${name}` : undefined,
    });
    return { name: "read_file", args: { path: name, ...range }, result };
  },
  edit(edit) {
    const { path, name, text, old, fresh, all } = edit;
    const call = {
      name: "patch",
      args: { mode: "replace", path: name, old_string: old, new_string: fresh, replace_all: all },
    };
    let { matches, after } = replaced(edit, all);
    const line = matches === 0 && looseMatch(edit);
    // After a loose match, the new text gets the indentation that the file has.
    if (line)
      after = text.replace(line, () => line.slice(0, line.length - line.trimStart().length) + fresh.trimStart());
    if (after === undefined) {
      const many = `Found ${matches} matches for old_string. Provide more context to make it unique, or use replace_all=True.`;
      return { ...call, result: dumps({ success: false, error: matches ? many : NO_MATCH }) };
    }
    const result = dumps({
      success: true,
      diff: diff(path, text, after),
      files_modified: [path],
      lint,
      resolved_path: path,
    });
    return { ...call, result, after };
  },
  write({ path, name }, content, fails) {
    const failure = {
      bytes_written: 0,
      dirs_created: false,
      error: `Failed to write file: ${path}: Not a directory\n`,
    };
    const success = { bytes_written: Buffer.byteLength(content), dirs_created: true, lint };
    const result = dumps({
      ...(fails ? failure : success),
      resolved_path: path,
      files_modified: fails ? undefined : [path],
    });
    return { name: "write_file", args: { path: name, content }, result };
  },
  patch({ text, files, missing }) {
    const error = `Patch validation failed (no files were modified):\n  • ${files[0].name}: hunk 1 (no hint) not found — ${NO_MATCH}`;
    const created = files.filter(({ letter }) => letter === "A");
    for (const file of created) file.after = file.after?.replace(/\n$/, "");
    const one = ({ name, before, after = "" }: (typeof files)[0]) =>
      before === undefined ? `--- /dev/null\n+++ b/${name}\n${after.replace(/^/gm, "+")}` : diff(name, before, after);
    const success = {
      success: true,
      diff: files.map(one).join("\n"),
      files_modified: files.map(({ path }) => path),
      files_created: created.length ? created.map(({ name }) => name) : undefined,
    };
    return {
      name: "patch",
      args: { mode: "patch", patch: text },
      result: dumps(missing ? { success: false, error } : success),
    };
  },
  refusal({ name }, reason) {
    if (name !== "terminal") return undefined;
    const error = `BLOCKED: Command denied by user.${reason ? ` Reason given by the user: "${reason}".` : ""} The user has NOT consented to this action. Do NOT retry this command.`;
    return dumps({ output: "", exit_code: -1, error, status: "blocked" });
  },
  jobs: {
    start(job, _, { random }) {
      job.id = `proc_${random.hex(12)}`;
      const result = {
        output: "Background process started",
        session_id: job.id,
        pid: 15541,
        exit_code: 0,
        error: null,
      };
      const args = { command: job.command, background: true, notify_on_complete: true };
      return { name: "terminal", args, result: dumps({ ...result, notify_on_complete: true }) };
    },
    poll: (job, output) =>
      process("poll", job, {
        session_id: job.id,
        command: job.command,
        status: "running",
        pid: 15541,
        uptime_seconds: 2,
        output_preview: output,
      }),
    stop: (job) =>
      process("kill", job, {
        status: "killed",
        session_id: job.id,
        completion_reason: "killed",
        termination_source: "process.kill",
        output: "",
      }),
    end(job, { code, output }, { random }) {
      const exited = {
        status: "exited",
        command: job.command,
        exit_code: code,
        completion_reason: "exited",
        termination_source: "",
        output,
      };
      if (random.chance(0.5)) return process("wait", job, exited);
      const status = `${code ? "exited" : "completed normally"} (exit code ${code})`;
      return {
        role: "user",
        notice: `[IMPORTANT: Background process ${job.id} ${status}.\nCommand: ${job.command}\nOutput:\n${output}]`,
      };
    },
  },
  todo(session) {
    const { random, todos } = session;
    const merge = todos.length > 0 && random.chance(0.6);
    const fresh = () => ["a", "b", "c"].map((id) => ({ id, text: `Look after ${random.mark()}`, status: "pending" }));
    const change = { id: random.pick(["a", "b", "c"]), status: random.pick(["in_progress", "completed", "cancelled"]) };
    session.todos = merge ? todos.map((todo) => (todo.id === change.id ? { ...todo, ...change } : todo)) : fresh();
    const list = session.todos.map(({ id, text, status }) => ({ id, content: text, status }));
    const counts = ["pending", "in_progress", "completed", "cancelled"].map((word) => [
      word,
      list.filter(({ status }) => status === word).length,
    ]);
    const result = dumps({ todos: list, summary: { total: list.length, ...Object.fromEntries(counts) } });
    return { name: "todo", args: merge ? { merge, todos: [change] } : { todos: list }, result };
  },
  ask: ([[question, answer]]) => ({
    name: "clarify",
    args: { question },
    result: dumps({ question, choices_offered: null, user_response: answer }),
  }),
  delegate: (goal, summary) => ({
    name: "delegate_task",
    args: { tasks: [{ goal }] },
    result: dumps({
      results: [{ task_index: 0, status: "completed", summary, api_calls: 2 }],
      total_duration_seconds: 4,
    }),
  }),
  steering: (words) =>
    `\n\n[OUT-OF-BAND USER MESSAGE — a direct message from the user, delivered mid-turn; not tool output]\n${words}\n[/OUT-OF-BAND USER MESSAGE]`,
  placeholder: ({ result }) => (result.length > 200 ? "[Old tool output cleared to save context space]" : undefined),
};
