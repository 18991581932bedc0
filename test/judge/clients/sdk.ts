// An agent that somebody wrote with an SDK. No list of clients has its tools or its wording.
import { type Client, linesOf, nextTodos, numbered, replaced } from "./client.ts";

export const sdk: Client = {
  name: "SDK agent",
  dialects: ["chat", "responses", "messages"],
  headers: () => ({ "user-agent": "OpenAI/JS 7.83.0" }),
  tools: {
    run_script: "command",
    open_document: "path offset limit",
    swap_text: "path old_text new_text",
    store_document: "path content",
    set_checklist: "entries",
  },
  prompt: "You look after a repository.",
  isUnknown: true,
  shell: (command, { output, code }) => ({
    name: "run_script",
    args: { command },
    result: `${output}[status ${code}]`,
  }),
  read({ name, text }, range) {
    const { offset = 1, limit = 400 } = range ?? {};
    const lines = linesOf(text ?? "").slice(offset - 1, offset - 1 + limit);
    const result =
      text === undefined ? "There is no such document." : `Document ${name}\n${numbered(lines, offset, " ¦ ")}`;
    return { name: "open_document", args: { path: name, ...range }, result };
  },
  edit(edit) {
    const { after } = replaced(edit, false);
    const args = { path: edit.name, old_text: edit.old, new_text: edit.fresh };
    return { name: "swap_text", args, result: after === undefined ? "Nothing was swapped." : "Swapped.", after };
  },
  write: ({ name }, content, fails) => ({
    name: "store_document",
    args: { path: name, content },
    result: fails ? "Nothing was stored." : "Stored.",
  }),
  refusal: () => "The operator would rather not.",
  todo: (session) => ({ name: "set_checklist", args: { entries: nextTodos(session) }, result: "Noted." }),
  placeholder: () => "[cleared]",
};
