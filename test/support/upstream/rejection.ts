import type { Dialect } from "./types.ts";

export class Rejection extends Error {
  status: number;
  code: string | null;

  constructor(message: string, status = 400, code: string | null = null) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function demand(condition: unknown, message: string, status?: number, code?: string): asserts condition {
  if (!condition) throw new Rejection(message, status, code);
}

const TYPES: Record<number, string> = {
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  503: "api_error",
};

export function errorResponse({ message, status, code }: Rejection, dialect?: Dialect, headers?: HeadersInit) {
  const type = TYPES[status] ?? "invalid_request_error";
  const body =
    dialect === "messages"
      ? { type: "error", error: { type, message }, request_id: "req_mock" }
      : { error: { message, type, param: null, code } };
  return Response.json(body, { status, headers });
}

/** How each provider words a context overflow. */
export const OVERFLOWS = {
  openai: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
  anthropic: (size, window) => `prompt is too long: ${size} tokens > ${window} maximum`,
  deepseek: (size, window) =>
    `This model's maximum context length is ${window} tokens. However, you requested ${size} tokens.`,
  openrouter: (size, window) =>
    `This endpoint's maximum context length is ${window} tokens. However, you requested about ${size} tokens.`,
  vllm: (size, window) => `The request has ${size} tokens, above the model's maximum context length of ${window}.`,
  gemini: (size, window) => `The input token count (${size}) exceeds the maximum number of tokens allowed (${window}).`,
  "llama.cpp": (size, window) => `request (${size} tokens) exceeds the available context size (${window} tokens)`,
  lmstudio: () => "The number of tokens to keep from the initial prompt is greater than the context length.",
  ollama: () => "the input length exceeds the context length",
} satisfies Record<string, (size: number, window: number) => string>;

export function overflow(provider: keyof typeof OVERFLOWS, size: number, window: number) {
  return new Rejection(
    OVERFLOWS[provider](size, window),
    400,
    provider === "openai" ? "context_length_exceeded" : null,
  );
}
