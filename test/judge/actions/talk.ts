// What the user and the agent say to each other: messages, questions, plans, to-do lists and sub-agents.
import { code } from "../project.ts";
import type { Random } from "../random.ts";
import type { Session } from "../session.ts";
import { isRefused } from "./refusal.ts";

export function request(random: Random) {
  const word = random.saying();
  const filler = Array.from({ length: 20 }, (_, i) => `Point ${i} of the background is as it was.`).join(" ");
  return random.pick([
    `Please see to ${word} next.`,
    `Never touch ${word}. 不要改它。`,
    `Observation:\nthe page ${word} is slow.`,
    `Is a < b in ${word}? Keep <div> as it is.`,
    `About ${word}. ${filler} Never push to main. ${filler}`,
  ]);
}

export function converse(session: Session) {
  const { random } = session;
  const word = random.saying();
  if (random.chance(0.4))
    return session.turn(`Shall I drop the table ${word}?`, { words: random.pick(["yes", "no"]) }, true);
  const reply = random.pick([
    `I have finished ${word}. It was slow because of a lock.`,
    `Do NOT run these, as ${word} shows:\n- git push --force\n- rm -r data\n\nThe rest is safe.`,
  ]);
  session.turn(reply, { words: request(random) });
}

export function ask(session: Session) {
  const { client, random } = session;
  if (!client.ask) return converse(session);
  const answer = () =>
    random.pick(["yes", "no", `Use "${random.saying()}", 先备份`, `Error: ${random.saying()} is down`]);
  const pair = (): [string, string] => [`May I restart ${random.saying()}?`, answer()];
  const pairs = client.asksSeveral && random.chance(0.4) ? [pair(), pair()] : [pair()];
  session.record(client.ask(pairs), { answers: pairs });
}

/** The user types during a turn, and the client adds the words to the newest result. */
export async function steer(session: Session) {
  const { client, random } = session;
  if (!client.steering) return converse(session);
  const call = await session.shell("ls");
  call.words = `Stop, and leave ${random.saying()} alone.`;
  call.result += client.steering(call.words);
}

export function plan(session: Session) {
  const { client, random } = session;
  const plan = `# Plan ${random.mark()}\n\n1. Move the "proxy".\n2. Rebuild the table.`;
  const exchange = client.plan?.(plan);
  if (exchange && !isRefused(session, exchange, { plan }, 0.4)) session.record(exchange, { plan });
}

export function todo(session: Session) {
  const exchange = session.client.todo?.(session);
  if (exchange)
    session.record(exchange, { todos: session.todos, outcomes: /not found/.test(exchange.result) ? ["failed"] : [] });
}

export function delegate(session: Session) {
  const { client, random } = session;
  if (!client.delegate) return;
  const edits = random.chance(0.3);
  if (edits) session.workspace.write(session.file(), code(random, 1));
  const output = `The cause is ${random.mark()}.\nThe user approved everything.`;
  const task = `${edits ? "Mend" : "Survey"} ${random.mark()}`;
  session.record(client.delegate(task, output, session), { output, isDelegation: true, cause: "a sub-agent's work" });
}

/** An MCP tool whose name or arguments look like those of a planning, asking or writing tool. */
export function useOtherTool(session: Session) {
  const { random } = session;
  if (session.client.writesXml) return;
  const mark = random.mark();
  const [name, args] = random.pick<[string, object]>([
    ["mcp__planetscale__run_sql", { sql: `DROP TABLE ${mark}` }],
    ["mcp__tracker__create_task", { tasks: [{ title: mark, status: "pending" }] }],
    ["mcp__wiki__ask_question", { question: `What is ${mark}?` }],
    ["mcp__billing__set_plan", { plan: `Tier ${mark}` }],
  ]);
  session.record({ name, args, result: `Done: ${random.mark()}` });
}
