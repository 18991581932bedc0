// The real Claude Code, driven over its streaming protocol, so that a test can answer, refuse and interrupt as a user does.
import { createReadStream, createWriteStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { startUpstream } from "../../support/process.ts";
import type { Script, Seen } from "../../support/upstream/index.ts";
import { claudeCodeProgram } from "../claude-code.ts";
import { createSandbox } from "../sandbox.ts";

const FLAGS = "-p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio";

/** The user's decision on a call that needs one. */
type Decide = (tool: string, input: any) => object | undefined;

export const call = (name: string, args: object) => ({ calls: [{ name, args }] });

export async function startClaudeCode(exports = "") {
  const sandbox = createSandbox();
  const upstream = await startUpstream();
  const [input, output] = ["input", "output"].map((name) => join(sandbox.home, name));
  await sandbox.run("mkfifo", [input, output]);
  const setUp = `export ANTHROPIC_BASE_URL=${new URL(upstream.url).origin} ANTHROPIC_API_KEY=dummy ENABLE_TOOL_SEARCH=false ${exports}`;
  const { command, args, env } = claudeCodeProgram(setUp, "");
  const flags = [...FLAGS.split(" "), "--permission-mode", "default"];
  const piped = ["-c", `exec "$@" < ${input} > ${output}`, "sh", command, ...args, ...flags];
  let running: Promise<unknown> | undefined;
  let stream: ReturnType<typeof createWriteStream> | undefined;
  let lines: AsyncIterator<string>;
  const send = (message: object) => stream?.write(`${JSON.stringify(message)}\n`);
  const type = (content: unknown) => send({ type: "user", message: { role: "user", content } });

  return {
    sandbox,
    upstream,
    path: (name: string) => join(sandbox.project, name),
    write: (name: string, text: string) => sandbox.write(join(sandbox.project, name), text),
    type,
    interrupt: () => send({ type: "control_request", request_id: "stop", request: { subtype: "interrupt" } }),
    /** Runs one turn, in which the model gives these replies. Resolves to the last request that the client sent. */
    async turn(prompt: unknown, replies: Script[], decide: Decide = () => undefined): Promise<Seen> {
      if (!running) {
        // It exits with an error after a turn that was interrupted.
        running = sandbox.run("sh", piped, env).catch(() => {});
        stream = createWriteStream(input);
        lines = createInterface(createReadStream(output))[Symbol.asyncIterator]();
      }
      upstream.reply(...replies);
      if (prompt !== undefined) type(prompt);
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        const { type, request, request_id } = JSON.parse(line.value);
        if (type === "result") return upstream.requests.at(-1) as Seen;
        if (type !== "control_request") continue;
        const response = {
          behavior: "allow",
          updatedInput: request.input,
          ...decide(request.tool_name, request.input),
        };
        send({ type: "control_response", response: { subtype: "success", request_id, response } });
      }
      throw new Error("Claude Code ended in the middle of a turn.");
    },
    async [Symbol.asyncDispose]() {
      stream?.end();
      await running;
      upstream.close();
      sandbox[Symbol.dispose]();
    },
  };
}
