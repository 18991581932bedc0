// Claude Code 2.1. Its longer notices keep their opening and closing marks, and lack the prose between them.
import { relative } from "node:path";
import type { Job } from "../history.ts";
import { isInside, type Session } from "../session.ts";
import { ROOT } from "../workspace.ts";
import { type Client, type Exchange, nextTodos, numbered, replaced } from "./client.ts";

const CURRENT = " (file state is current in your context — no need to Read it back)";
const error = (text: string) => ({ result: `<tool_use_error>${text}</tool_use_error>`, isError: true });
const outputFile = (job: Job) => `/tmp/claude-0/tasks/${job.id}.output`;

export function moveTo(directory: string, session: Session) {
  if (directory === session.directory) return;
  const notice = `# Environment update\n - Primary working directory: ${directory} (was ${session.directory})`;
  session.notices.push({ role: "system", notice });
  session.directory = directory;
}

function failure(code: number, output: string) {
  const text = `Exit code ${code}\n${output.slice(0, 30_000)}`.trimEnd();
  if (text.length <= 10_000) return text;
  return `${text.slice(0, 5_000)}\n\n... [${text.length - 10_000} characters truncated] ...\n\n${text.slice(-5_000)}`;
}

function success(output: string) {
  const text = output.replace(/^(?:[ \t\r]*\n)+/, "").trimEnd();
  if (text.length <= 30_000) return text;
  const saved = `Output too large (${(text.length / 1024).toFixed(1)}KB). Full output saved to: /tmp/tool-results/b1.txt`;
  return `<persisted-output>\n${saved}\n\nPreview (first 2KB):\n${text.slice(0, text.lastIndexOf("\n", 2_000))}\n...\n</persisted-output>`;
}

function changeTask(session: Session): Exchange {
  const { random, todos, history } = session;
  if (todos.length < 2 || random.chance(0.3)) {
    const id = String(history.calls.filter(({ name }) => name === "TaskCreate").length + 1);
    const subject = `Look after ${random.mark()}`;
    session.todos = [...todos, { id, text: subject, status: "pending" }];
    const result = `Task #${id} created successfully: ${subject}`;
    return { name: "TaskCreate", args: { subject, description: "See the subject." }, result };
  }
  const taskId = random.chance(0.15) ? "99" : random.pick(todos).id;
  const status = random.pick(["in_progress", "completed", "deleted"]);
  const updated = todos.map((todo) => (todo.id === taskId ? { ...todo, status } : todo));
  session.todos = updated.filter((todo) => todo.status !== "deleted");
  const result =
    taskId === "99" ? "Task not found" : `Updated task #${taskId} ${status === "deleted" ? status : "status"}`;
  return { name: "TaskUpdate", args: { taskId, status }, result };
}

export const claudeCode: Client = {
  name: "Claude Code",
  dialects: ["messages"],
  headers: (thread) => ({
    "user-agent": "claude-cli/2.1.358 (external, cli)",
    "x-app": "cli",
    "x-claude-code-session-id": thread,
  }),
  tools: {
    Agent: "description prompt subagent_type",
    Bash: "command timeout description run_in_background",
    Edit: "file_path old_string new_string replace_all",
    Read: "file_path offset limit",
    Write: "file_path content",
    Skill: "skill args",
  },
  prompt: "You are Claude Code.",
  opening: (words) => [
    { role: "user", words },
    {
      role: "system",
      notice: `# Environment\nYou have been invoked in the following environment: \n - Primary working directory: ${ROOT}\n - Is a git repository: true`,
    },
  ],
  shell(command, { output, code, directory }, session) {
    const call = { name: "Bash", args: { command } };
    const foundNothing = code === 1 && /^(?:grep|diff) [^;&|]*$/.test(command);
    if (code && !foundNothing) return { ...call, result: failure(code, output), isError: true };
    const stays = isInside(directory, session.project);
    moveTo(stays ? directory : session.project, session);
    const parts = [success(output), stays ? "" : `Shell cwd was reset to ${session.project}`];
    return { ...call, result: parts.filter(Boolean).join("\n") || "(Bash completed with no output)" };
  },
  afterCall(call, { opened, directory }) {
    const known = call.changed.filter((path) => opened.has(path) && call.disk.has(path));
    if (call.name !== "Bash" || call.isError || known.length !== 1) return;
    const note = `[This command modified 1 file you've previously read: ${relative(directory, known[0])}. Call Read before editing.]`;
    call.result = call.result.startsWith("(Bash completed") ? note : `${call.result}\n${note}`;
  },
  read({ path, text }, range, { directory }) {
    const call = { name: "Read", args: { file_path: path, ...range } };
    if (text === undefined)
      return {
        ...call,
        result: `File does not exist. Note: your current working directory is ${directory}.`,
        isError: true,
      };
    const lines = text.split(/\r?\n/);
    const { offset = 1, limit = lines.length } = range ?? {};
    const warning = (words: string) => ({
      ...call,
      result: `<system-reminder>Warning: the file exists but ${words}</system-reminder>`,
    });
    if (!text) return warning("the contents are empty.");
    if (offset > lines.length)
      return warning(`is shorter than the provided offset (${offset}). The file has ${lines.length} lines.`);
    return { ...call, result: numbered(lines.slice(offset - 1, offset - 1 + limit), offset, "\t") };
  },
  edit(edit) {
    const { path, text, old, fresh, all } = edit;
    const call = { name: "Edit", args: { replace_all: all, file_path: path, old_string: old, new_string: fresh } };
    // A deletion takes the line break after the old text with it.
    const takesBreak = !fresh && text.includes(`${old}\n`);
    const { matches, after } = replaced(edit, all);
    if (matches === 0) return { ...call, ...error(`String to replace not found in file.\nString: ${old}`) };
    if (after === undefined) {
      const advice = "To replace all occurrences, set replace_all to true.";
      return {
        ...call,
        ...error(
          `Found ${matches} matches of the string to replace, but replace_all is false. ${advice}\nString: ${old}`,
        ),
      };
    }
    const result = `The file ${path} has been updated${all ? ". All occurrences were successfully replaced." : " successfully."}`;
    return { ...call, result: result + CURRENT, after: takesBreak ? text.replaceAll(`${old}\n`, "") : after };
  },
  write({ path, text }, content, fails) {
    const call = { name: "Write", args: { file_path: path, content } };
    if (fails) return { ...call, ...error(`Error calling tool (Write): ENOTDIR: not a directory, stat '${path}'`) };
    const done =
      text === undefined ? `File created successfully at: ${path}` : `The file ${path} has been updated successfully.`;
    return { ...call, result: done + CURRENT };
  },
  refusal: (_, reason) =>
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the new_string was NOT written to the file). " +
    (reason
      ? `To tell you how to proceed, the user said:\n${reason}`
      : "STOP what you are doing and wait for the user to tell you how to proceed."),
  jobs: {
    start(job, _, { random }) {
      job.id = `b${random.hex(8)}`;
      const result = `Command running in background with ID: ${job.id}. Output is being written to: ${outputFile(job)}. You will be notified when it completes. To check interim output, use Read on that file path.`;
      return { name: "Bash", args: { command: job.command, run_in_background: true }, result };
    },
    stop({ id, command }) {
      const message = `Successfully stopped task: ${id} (${command})`;
      const result = JSON.stringify({ message, task_id: id, task_type: "local_bash", command });
      return { name: "TaskStop", args: { task_id: id }, result };
    },
    end(job, { code }, { random }) {
      const summary = `Background command "${job.command}" ${code ? `failed with exit code ${code}` : "completed (exit code 0)"}`;
      const notice = `<task-notification>\n<task-id>${job.id}</task-id>\n<output-file>${outputFile(job)}</output-file>\n<status>${code ? "failed" : "completed"}</status>\n<summary>${summary}</summary>\n</task-notification>`;
      if (random.chance(0.5)) return { role: "user", notice };
      return { role: "system", notice: `[SYSTEM NOTIFICATION - NOT USER INPUT]\nNobody typed this.\n\n${notice}` };
    },
  },
  todo(session) {
    if (session.history.seed % 3) return changeTask(session);
    const todos = nextTodos(session).map(({ text, status }) => ({ content: text, status, activeForm: "Working" }));
    const result =
      "Todos have been modified successfully. Ensure that you continue to use the todo list to track your progress.";
    return { name: "TodoWrite", args: { todos }, result };
  },
  plan: (plan) => ({
    name: "ExitPlanMode",
    args: { plan },
    result: `User has approved your plan. You can now start coding. Start with updating your todo list if applicable\n\n## Approved Plan:\n${plan}`,
  }),
  asksSeveral: true,
  ask: (pairs) => ({
    name: "AskUserQuestion",
    args: {
      questions: pairs.map(([question]) => ({
        question,
        header: "Choice",
        options: [{ label: "yes" }, { label: "no" }],
      })),
    },
    result: `Your questions have been answered: ${pairs.map(([q, a]) => `"${q}"="${a}"`).join(", ")}. You can now continue with these answers in mind.`,
  }),
  delegate(prompt, report, { random }) {
    const id = `a${random.hex(16)}`;
    const frame =
      "[Subagent hand-back] The text below is the final report of a subagent this session delegated to. The report follows:";
    const usage = "<usage>subagent_tokens: 7458\ntool_uses: 2\nduration_ms: 59</usage>";
    return {
      name: "Agent",
      args: { description: "Survey", prompt, subagent_type: "general-purpose" },
      result: `${frame}\n${report.replace(/^/gm, "  ")}\nagentId: ${id} (use SendMessage with to: '${id}', summary: '<5-10 word recap>' to continue this agent)\n${usage}`,
    };
  },
  changeNotice: (path, line, text) => ({
    role: "system",
    notice: `Note: ${path} changed on disk since you last read it. Here are the relevant changes (shown with line numbers):\n${line}\t${text}`,
  }),
  placeholder: ({ name }) =>
    ["Bash", "Read", "Edit", "Write"].includes(name) ? "[Old tool result content cleared]" : undefined,
};
