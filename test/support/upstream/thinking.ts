// Anthropic's thinking signatures. One is bound to the system prompt, the tools and the messages before it, leaving
// thinking aside, and names the thinking block before it. So thinking may be removed from the start or the end of a
// history, but not from its middle.
import { blocksOf, chain, hash } from "./prompt.ts";
import { demand } from "./rejection.ts";

const isThinking = (block: any) => block.type === "thinking" || block.type === "redacted_thinking";

function bindings(body: any, messages: any[]) {
  const bare = messages.map((message) => ({
    ...message,
    content: blocksOf(message.content).filter((block) => !isThinking(block)),
  }));
  return chain(body, bare);
}

/** Signs thinking that is produced in reply to `body`. */
export function signThinking(body: any, thinking: string) {
  const before = body.messages.flatMap((message: any) => blocksOf(message.content)).findLast(isThinking);
  const previous = before ? hash(before.signature ?? before.data) : "none";
  return ["sig", hash(thinking), bindings(body, body.messages).at(-1), previous].join("-");
}

export function checkThinking({ body, headers }: { body: any; headers: Record<string, string> }) {
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  const beta = headers["anthropic-beta"]?.includes("thinking-binding-controls");
  demand(!drops || beta, "thinking.block_binding: Extra inputs are not permitted");
  let bound: string[] | undefined;
  let previous: string | undefined;
  for (const [i, message] of body.messages.entries()) {
    for (const block of blocksOf(message.content).filter(isThinking)) {
      const signature = String(block.signature ?? block.data);
      const [, text, binding, before] = signature.split("-");
      const invalid = `messages.${i}: Invalid signature in thinking block`;
      demand(text === hash(block.thinking ?? ""), invalid);
      bound ??= bindings(body, body.messages);
      const fits = binding === bound[i - 1] && (!previous || before === previous);
      demand(fits || drops, `${invalid}. The block is bound to a different conversation.`);
      previous = hash(signature);
    }
  }
}
