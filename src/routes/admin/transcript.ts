// A thread's export, in its two formats.
import type { ShownItem } from "../../threads/operator/shapes.ts";

type Pages = AsyncIterable<ShownItem[]>;

/** Each text is fenced, so that nothing in it can pass for a heading or be rendered as HTML. */
export async function* asMarkdown(thread: string, pages: Pages): AsyncGenerator<string> {
  yield `# Thread ${thread}\n`;
  for await (const items of pages) {
    const sections = items.map(({ number, role, text }) => {
      const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
      const fence = "`".repeat(longest + 1);
      return `\n## ${number}. ${role}\n\n${fence}text\n${text}\n${fence}\n`;
    });
    yield sections.join("");
  }
}

/** Messages that any chat API takes: tool calls and results become text, since a `tool` role needs its call. */
export async function* asMessages(pages: Pages): AsyncGenerator<string> {
  let separator = "";
  yield "[";
  for await (const items of pages) {
    const messages = items
      .filter(({ role, text }) => role !== "control" && text !== "")
      .map(({ role, text }) => JSON.stringify({ role: role === "tool" ? "user" : role, content: text }));
    if (messages.length === 0) continue;
    yield `${separator}\n${messages.join(",\n")}`;
    separator = ",";
  }
  yield "\n]\n";
}
