import { invalid } from "../base/errors.ts";
import type { Client, Description, Fields } from "./client.ts";
import { CLIENTS } from "./index.ts";

const MAX_THREAD_NAME = 256;
const THREAD_HEADERS = [
  "x-foldgate-thread",
  ...CLIENTS.flatMap((client) => client.threadHeaders ?? []),
  "session-id",
  "session_id",
  "x-session-id",
];

/** What a request says of who sent it. */
export interface Sender extends Description {
  client: Client | undefined;
}

export function senderOf(headers: Headers, body: Fields): Sender {
  const header = THREAD_HEADERS.find((name) => headers.get(name));
  const thread = header && (headers.get(header) as string);
  if (thread && thread.length > MAX_THREAD_NAME) throw invalid(`${header}: at most ${MAX_THREAD_NAME} characters`);
  const descriptions = CLIENTS.flatMap((client) => client.describe?.(headers, body, header) ?? []);
  const said = <Field extends keyof Description>(field: Field): Description[Field] | undefined =>
    descriptions.find((description) => description[field])?.[field];
  return {
    client: CLIENTS.find((client) => client.recognises?.(headers)),
    thread: said("thread") ?? thread,
    parent: headers.get("x-foldgate-parent-thread") || said("parent"),
    task: said("task"),
    borrowsItem: said("borrowsItem"),
  };
}
