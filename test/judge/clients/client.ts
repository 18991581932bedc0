// How a client spells its calls and words their results. A client lacks the members for tools that it does not have.
import type { Dialect } from "../../support/upstream/index.ts";
import type { Call, Item, Job } from "../history.ts";
import type { Session } from "../session.ts";
import type { Ran } from "../workspace.ts";

export interface Exchange {
  name: string;
  /** A custom tool takes a string. */
  args: Record<string, any> | string;
  result: string;
  isError?: boolean;
  /** What the client adds to the same message, after the result. */
  addition?: string;
}

export interface Todo {
  id?: string;
  text: string;
  status: string;
}

export interface Target {
  path: string;
  /** The path as the model gave it, which may be relative. */
  name: string;
  /** The file's text before the call. */
  text: string | undefined;
}

export interface Range {
  offset: number;
  limit: number;
}

export interface Edit extends Target {
  text: string;
  old: string;
  fresh: string;
  all: boolean;
}

export interface Patch {
  text: string;
  files: { path: string; name: string; letter: "A" | "M" | "D"; before?: string; after?: string }[];
  /** The lines that the first file lacks, if the patch fails. */
  missing?: string;
}

export interface Jobs {
  /** Gives the job its id, if the client has ids. */
  start(job: Job, output: string, session: Session): Exchange;
  poll?(job: Job, output: string, session: Session): Exchange;
  stop?(job: Job, session: Session): Exchange;
  /** The call or the notice from which the model learns that the job has ended. */
  end(job: Job, ran: Ran, session: Session): Exchange | Item | undefined;
}

export interface Client {
  name: string;
  dialects: Dialect[];
  headers(thread: string): Record<string, string>;
  /** Each tool's parameters, with spaces between them. */
  tools: Record<string, string>;
  prompt: string;
  /** The items before the first reply, if there are more than the request. */
  opening?(request: string): Item[];
  writesXml?: boolean;
  /** The client is in no list of clients. */
  isUnknown?: boolean;
  takesWorkdir?: boolean;
  /** Moves `session.directory` if the client's shell keeps its directory. */
  shell(command: string, ran: Ran, session: Session, workdir?: string): Exchange;
  read?(target: Target, range: Range | undefined, session: Session): Exchange;
  /** `after` is the file's new text, and is undefined if the edit fails. */
  edit?(edit: Edit): Exchange & { after?: string };
  write?(target: Target, content: string, fails: boolean): Exchange;
  patch?(patch: Patch): Exchange;
  /** The result of a call that the user refuses. It is undefined where the client would not ask. */
  refusal?(exchange: Exchange, reason?: string): string | undefined;
  interruption?(output: string): string;
  jobs?: Jobs;
  /** Changes `session.todos`. */
  todo?(session: Session): Exchange;
  plan?(plan: string): Exchange;
  ask?(pairs: [question: string, answer: string][]): Exchange;
  asksSeveral?: boolean;
  delegate?(task: string, report: string, session: Session): Exchange;
  /** The call in whose result the user's next message comes, if the message has no item of its own. */
  turn?(reply: string, words: string): Exchange;
  /** What the client appends to a result when the user types during a turn. */
  steering?(words: string): string;
  afterCall?(call: Call, session: Session): void;
  /** The notice that a file has changed under the client. */
  changeNotice?(path: string, line: number, text: string): Item;
  /** What the client later puts in place of an old result. */
  placeholder?(call: Call): string | undefined;
}

export function numbered(lines: string[], first: number, separator: string) {
  return lines.map((line, i) => `${first + i}${separator}${line}`).join("\n");
}

export const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** The exact replacement that most clients make. `after` is undefined without a match, or with too many. */
export function replaced({ text, old, fresh }: Edit, all: boolean) {
  const parts = text.split(old);
  const matches = parts.length - 1;
  return { matches, after: matches === 1 || (all && matches > 1) ? parts.join(fresh) : undefined };
}

/** The one line that equals the edit's old text but for the spaces around it. */
export function looseMatch({ text, old }: Edit) {
  const found = text.split("\n").filter((line) => line.trim() === old.trim());
  return found.length === 1 && text.split(found[0]).length === 2 ? found[0] : undefined;
}

/** The next version of a list that is always sent whole. */
export function nextTodos(session: Session) {
  const { random, todos } = session;
  const kept = todos.filter(() => random.chance(0.8));
  const status = () => random.pick(["pending", "in_progress", "completed"]);
  session.todos = [
    ...kept.map((todo) => ({ ...todo, status: status() })),
    { text: `Look after "${random.mark()}"`, status: "pending" },
  ];
  return session.todos;
}
