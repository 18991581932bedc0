// Drives the real Codex over its app-server protocol, which reaches what `codex exec` cannot: goals, questions, interruptions.
import { createInterface } from "node:readline";
import { onTestFinished, vi } from "vitest";
import { codexProgram } from "../codex.ts";
import type { Sandbox } from "../sandbox.ts";

export const text = (words: string) => ({ type: "text", text: words, text_elements: [] });

/** `settings` are those of `thread/start`. */
export async function startCodex(sandbox: Sandbox, config: string, key: string, settings: object = {}) {
  const { command, env } = codexProgram(sandbox, config, key);
  const child = sandbox.start(command, ["app-server"], env);
  const closed = new Promise((resolve) => child.on("close", resolve));
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  const received: any[] = [];
  /** What the user answers to Codex's own requests, oldest first. */
  const answers: object[] = [];
  const send = (message: object) => child.stdin.write(`${JSON.stringify(message)}\n`);
  createInterface(child.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    received.push(message);
    if (message.method && message.id !== undefined) send({ id: message.id, result: answers.shift() ?? {} });
  });
  const until = <T>(found: () => T) => vi.waitUntil(found, { timeout: 120_000, interval: 20 });
  let serial = 0;

  async function request(method: string, params: object) {
    const id = ++serial;
    send({ id, method, params });
    const { result, error } = await until(() => received.find((message) => !message.method && message.id === id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  await request("initialize", { clientInfo: { name: "test", version: "1" }, capabilities: { experimentalApi: true } });
  send({ method: "initialized" });
  const started = await request("thread/start", { cwd: sandbox.project, sandbox: "danger-full-access", ...settings });
  const threadId: string = started.thread.id;
  const call = (method: string, params: object = {}) => request(method, { threadId, ...params });
  const ended = () =>
    received.filter(({ method, params }) => method === "turn/completed" && params.threadId === threadId);

  /** Waits for the end of the turns that `action` leads to. */
  async function during(action: () => Promise<unknown>, turns = 1) {
    const goal = ended().length + turns;
    await action();
    const { turn } = (await until(() => ended()[goal - 1])).params;
    if (turn.error) throw new Error(turn.error.message);
  }

  return {
    threadId,
    answers,
    call,
    during,
    say: (words: string, ...more: object[]) => during(() => call("turn/start", { input: [text(words), ...more] })),
    /** Starts a turn, and interrupts the turn once `isTime` holds. */
    interrupt: (words: string, isTime: () => boolean) =>
      during(async () => {
        const { turn } = await call("turn/start", { input: [text(words)] });
        await until(isTime);
        await call("turn/interrupt", { turnId: turn.id });
      }),
  };
}
