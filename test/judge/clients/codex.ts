// Codex 0.177, with the tools that it offers as functions. It reads files through its shell.
import type { Job } from "../history.ts";
import type { Session } from "../session.ts";
import { ROOT } from "../workspace.ts";
import { type Client, linesOf, nextTodos } from "./client.ts";

function chunk(status: string, output: string, { random }: Session, tokens = 10_000) {
  const count = Math.ceil(Buffer.byteLength(output) / 4);
  const characters = [...(count > tokens ? output : "")];
  const cut = () =>
    `Warning: truncated output (original token count: ${count})\nTotal output lines: ${linesOf(output).length}\n\n` +
    `${characters.slice(0, 2 * tokens).join("")}…${count - tokens} tokens truncated…${characters.slice(-2 * tokens).join("")}`;
  const body = characters.length > 4 * tokens ? cut() : output;
  return `Chunk ID: ${random.hex(6)}\nWall time: 0.0100 seconds\nProcess ${status}\nOriginal token count: ${count}\nOutput:\n${body}`;
}

/** Codex lists its sessions in a developer message each time that the list changes. */
function listSessions(session: Session, jobs: Job[]) {
  if (jobs.length > 1) return;
  const notice = `<command_sessions>${jobs.length ? `running ${jobs[0].id}` : "none"}</command_sessions>`;
  session.notices.push({ role: "system", notice, sightings: jobs.map((job) => ({ job, isRunning: true })) });
}

const sessionsOf = ({ running }: Session) =>
  running.map(({ job }) => job).filter(({ command }) => !command.includes("$!"));
const stdin = (job: Job, chars: string) => ({ name: "write_stdin", args: { session_id: Number(job.id), chars } });

export const codex: Client = {
  name: "Codex",
  dialects: ["responses"],
  headers: (thread) => ({
    originator: "codex-tui",
    "user-agent": "codex-tui/0.177.4",
    "session-id": thread,
    "thread-id": thread,
    "x-codex-window-id": `${thread}:0`,
    "x-codex-turn-metadata": JSON.stringify({ thread_id: thread, request_kind: "turn", thread_source: "user" }),
  }),
  tools: {
    exec_command: "cmd workdir yield_time_ms max_output_tokens tty",
    write_stdin: "session_id chars yield_time_ms",
    apply_patch: "",
    update_plan: "plan",
    request_user_input: "questions",
  },
  prompt: "You are Codex.",
  opening: (words) => [
    {
      role: "user",
      notice: `<environment_context>\n  <cwd>${ROOT}</cwd>\n  <shell>bash</shell>\n</environment_context>`,
    },
    { role: "user", words },
  ],
  takesWorkdir: true,
  shell(cmd, { output, code }, session, workdir) {
    const tokens = session.random.chance(0.1) ? 60 : undefined;
    const args = { cmd, workdir, max_output_tokens: tokens };
    return { name: "exec_command", args, result: chunk(`exited with code ${code}`, output, session, tokens) };
  },
  patch({ text, files, missing }) {
    const call = { name: "apply_patch", args: `${text}\n` };
    if (missing)
      return {
        ...call,
        result: `apply_patch verification failed: Failed to find expected lines in ${files[0].path}:\n${missing}`,
      };
    const list = ["A", "M", "D"].flatMap((kind) => files.filter(({ letter }) => letter === kind));
    const updated = list.map(({ letter, name }) => `${letter} ${name}\n`).join("");
    return {
      ...call,
      result: `Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\n${updated}`,
    };
  },
  refusal: ({ name }) => `${name === "apply_patch" ? "patch" : "exec command"} rejected by user`,
  interruption: () => "aborted by user after 3.1s",
  jobs: {
    start(job, output, session) {
      job.id = String(session.random.int(10_000, 99_999));
      listSessions(session, [...sessionsOf(session), job]);
      const args = { cmd: job.command, yield_time_ms: 1000, tty: true };
      return { name: "exec_command", args, result: chunk(`running with session ID ${job.id}`, output, session) };
    },
    poll: (job, _, session) => ({ ...stdin(job, ""), result: chunk(`running with session ID ${job.id}`, "", session) }),
    stop(job, session) {
      listSessions(session, sessionsOf(session));
      return { ...stdin(job, "\u0003"), result: chunk("exited with code 1", "^C", session) };
    },
    end(job, { code, output }, session) {
      listSessions(session, sessionsOf(session));
      return {
        ...stdin(job, ""),
        result: chunk(`exited with code ${code}`, output.slice(output.indexOf("\n") + 1), session),
      };
    },
  },
  todo: (session) => ({
    name: "update_plan",
    args: { plan: nextTodos(session).map(({ text, status }) => ({ step: text, status })) },
    result: "Plan updated",
  }),
  asksSeveral: true,
  ask: (pairs) => ({
    name: "request_user_input",
    args: { questions: pairs.map(([question], i) => ({ id: `q${i}`, header: "Choice", question })) },
    // The answers are a map, whose order need not be that of the questions.
    result: JSON.stringify({
      answers: Object.fromEntries(pairs.map(([, a], i) => [`q${i}`, { answers: [a] }]).reverse()),
    }),
  }),
};
