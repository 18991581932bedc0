// The mock upstream's replies in each dialect, whole and as events. Input tokens are a quarter of the bytes received.

export const STREAM_EVENTS = 2_000;

interface Reply {
  serial: number;
  input: number;
  pieces: string[];
}

interface Wire {
  whole(reply: Reply): object;
  events(reply: Reply): object[];
}

const chatFrame = ({ serial }: Reply, object: string) => ({ id: `chatcmpl-${serial}`, object, created: 1, model: "m" });
const chatUsage = ({ input, pieces }: Reply) => ({
  prompt_tokens: input,
  completion_tokens: pieces.length,
  total_tokens: input + pieces.length,
});

const chat: Wire = {
  whole: (reply) => ({
    ...chatFrame(reply, "chat.completion"),
    choices: [{ index: 0, message: { role: "assistant", content: reply.pieces.join("") }, finish_reason: "stop" }],
    usage: chatUsage(reply),
  }),
  events(reply) {
    const frame = chatFrame(reply, "chat.completion.chunk");
    return [
      ...reply.pieces.map((content) => ({
        ...frame,
        choices: [{ index: 0, delta: { content }, finish_reason: null }],
      })),
      { ...frame, choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage: chatUsage(reply) },
    ];
  },
};

function wholeResponse({ serial, input, pieces }: Reply) {
  const content = [{ type: "output_text", text: pieces.join(""), annotations: [] }];
  return {
    id: `resp_${serial}`,
    object: "response",
    created_at: 1,
    model: "m",
    status: "completed",
    output: [{ type: "message", id: `msg_${serial}`, role: "assistant", status: "completed", content }],
    usage: { input_tokens: input, output_tokens: pieces.length, total_tokens: input + pieces.length },
  };
}

const responses: Wire = {
  whole: wholeResponse,
  events(reply) {
    const response = wholeResponse(reply);
    const [item] = response.output;
    const place = { item_id: item.id, output_index: 0, content_index: 0 };
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      { type: "response.output_item.added", output_index: 0, item: { ...item, status: "in_progress", content: [] } },
      ...reply.pieces.map((delta) => ({ type: "response.output_text.delta", ...place, delta })),
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

const wholeMessage = ({ serial, input, pieces }: Reply) => ({
  id: `msg_${serial}`,
  type: "message",
  role: "assistant",
  model: "m",
  content: [{ type: "text", text: pieces.join("") }],
  stop_reason: "end_turn",
  usage: { input_tokens: input, output_tokens: pieces.length },
});

const messages: Wire = {
  whole: wholeMessage,
  events: (reply) => [
    { type: "message_start", message: { ...wholeMessage(reply), content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ...reply.pieces.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: reply.pieces.length } },
    { type: "message_stop" },
  ],
};

/** By the last step of the path. */
export const WIRES: Record<string, Wire | undefined> = { completions: chat, responses, messages };
