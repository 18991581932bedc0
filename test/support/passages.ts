// A request as the model reads it, in any dialect.
import { blocksOf } from "./upstream/prompt.ts";

export interface Passage {
  /** `tool` is a tool's result, whichever message holds it. A developer message is `system`. */
  role: "system" | "user" | "assistant" | "tool";
  text: string;
}

const textIn = (content: unknown) =>
  blocksOf(content)
    .map((block) => block.text ?? JSON.stringify(block))
    .join("\n");

function passagesIn(item: any): Passage[] {
  if (item.role === "tool" || "output" in item) return [{ role: "tool", text: textIn(item.output ?? item.content) }];
  const role = item.role === "developer" ? "system" : (item.role ?? "assistant");
  const blocks = item.content ? [...blocksOf(item.content), ...(item.tool_calls ?? [])] : [item];
  return blocks.map((block) =>
    block.type === "tool_result" ? { role: "tool", text: textIn(block.content) } : { role, text: textIn([block]) },
  );
}

export const passagesOf = (items: any[]) => items.flatMap(passagesIn);

export const allText = (items: any[]) =>
  passagesOf(items)
    .map(({ text }) => text)
    .join("\n");

/** Every place that has one of `phrases`, in the order in which the model reads them, as "role: phrase". */
export function sequenceOf(items: any[], ...phrases: string[]): string[] {
  const pattern = new RegExp(phrases.map((phrase) => phrase.replace(/[^\w\s]/g, "\\$&")).join("|"), "g");
  return passagesOf(items).flatMap(({ role, text }) => (text.match(pattern) ?? []).map((found) => `${role}: ${found}`));
}

/** The number of the element of a checkpoint's record that has `phrase`. */
export function numberOf(items: any[], phrase: string): number | undefined {
  const elements = allText(items).matchAll(/<(user|agent|tool|system) item=(\d+)[^>]*>([\s\S]*?)<\/\1>/g);
  const found = [...elements].find((element) => element[3].includes(phrase));
  return found && Number(found[2]);
}
