// The gateway's own calls to a cheap model: one prompt in, streamed text out.
import { asObject, asObjects, asString, type Json } from "../base/json.ts";

export interface Prompt {
  system: string;
  user: string;
  /** The URL of an image to show beside `user`. */
  image?: string;
  maxTokens: number;
}

export interface Piece {
  text: string;
  /** Set by the event that says why the reply ended. */
  finished?: boolean;
}

export interface Completion {
  request(model: string, prompt: Prompt): Json;
  read(event: Json): Piece;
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
        { role: "system", content: system },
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
      return { text: asString(asObject(choice.delta).content), finished };
    },
  },
  messages: {
    request: (model, { system, user, image, maxTokens }) => ({
      model,
      stream: true,
      max_tokens: maxTokens,
      system,
      messages: [{ role: "user", content: image ? [messagesImage(image), { type: "text", text: user }] : user }],
    }),
    read(event) {
      const delta = asObject(event.delta);
      return { text: asString(delta.text), finished: delta.stop_reason ? delta.stop_reason === "end_turn" : undefined };
    },
  },
};
