// The gateway's own calls to a cheap model: one prompt in, streamed text out.
import { asObject, asObjects, asString, type Json } from "../base/json.ts";

export interface Prompt {
  /** It may be empty. */
  system: string;
  user: string;
  /** The URL of an image to show beside `user`. */
  image?: string;
  maxTokens: number;
}

export interface Delta {
  text: string;
  /** Set by the event that says why the reply ended. */
  finished?: boolean;
  /** The model or a filter has declined. */
  refused: boolean;
}

export interface Completion {
  request(model: string, prompt: Prompt): Json;
  /** Reads an event, or a whole reply. */
  read(event: Json): Delta;
}

function messagesImage(url: string): Json {
  const [prefix, mediaType] = /^data:([^;,]*);base64,/.exec(url) ?? [];
  const source = prefix
    ? { type: "base64", media_type: mediaType, data: url.slice(prefix.length) }
    : { type: "url", url };
  return { type: "image", source };
}

export const COMPLETIONS: Record<"chat" | "messages", Completion> = {
  chat: {
    request: (model, { system, user, image, maxTokens }) => ({
      model,
      stream: true,
      stream_options: { include_usage: true },
      max_tokens: maxTokens,
      messages: [
        ...(system ? [{ role: "system", content: system }] : []),
        {
          role: "user",
          content: image
            ? [
                { type: "text", text: user },
                { type: "image_url", image_url: { url: image } },
              ]
            : user,
        },
      ],
    }),
    read(event) {
      const [choice = {}] = asObjects(event.choices);
      const finished = choice.finish_reason ? choice.finish_reason === "stop" : undefined;
      const { content, refusal } = asObject(choice.delta ?? choice.message);
      return { text: asString(content), finished, refused: !!refusal || choice.finish_reason === "content_filter" };
    },
  },
  messages: {
    request: (model, { system, user, image, maxTokens }) => ({
      model,
      stream: true,
      max_tokens: maxTokens,
      system: system || undefined,
      messages: [{ role: "user", content: image ? [messagesImage(image), { type: "text", text: user }] : user }],
    }),
    read(event) {
      const { stop_reason: reason, content, text } = asObject(event.delta ?? event);
      return {
        text:
          asString(text) +
          asObjects(content)
            .map((block) => asString(block.text))
            .join(""),
        finished: reason ? reason === "end_turn" : undefined,
        refused: reason === "refusal",
      };
    },
  },
};
