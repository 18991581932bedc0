import { demand } from "./rejection.ts";
import { DONE, deltas, frame } from "./sse.ts";
import type { Answer, Wire } from "./types.ts";

const PAIRED = /^(function|custom_tool|computer|local_shell|shell|apply_patch)_call(_output)?$/;
/** The id of an item that came after a reasoning item names that item. */
const REASONED = /^(?:msg|fc|ctc)_(\w+)_r\d+$/;

const isModelItem = (item: any) => item?.role === "assistant" || /(_call|^reasoning)$/.test(item?.type ?? "");

function checkPairs(items: any[]) {
  const open = new Set<string>();
  for (const item of items) {
    // A result may have a name in place of a call, as the objective of a goal has.
    if (item.type === "function_call_output" && item.name && !item.call_id) continue;
    const [paired, , output] = PAIRED.exec(item.type) ?? [];
    if (output) demand(open.delete(item.call_id), `No tool call found for function call output ${item.call_id}.`);
    else if (paired) open.add(item.call_id);
  }
  demand(open.size === 0, `No tool output found for function call ${[...open]}.`);
}

function checkReasoning(items: any[]) {
  const ids = new Set<string>();
  for (const [i, item] of items.entries()) {
    if (item.type === "reasoning") {
      demand(isModelItem(items[i + 1]), `Item '${item.id}' was provided without its required following item.`);
      const whole = !item.id || item.encrypted_content || item.content?.length;
      demand(whole, `Item with id '${item.id}' not found. Items are not persisted when store is set to false.`, 404);
    }
    const [, serial] = REASONED.exec(item.id) ?? [];
    demand(!serial || ids.has(`rs_${serial}`), `Item '${item.id}' was provided without its required 'reasoning' item.`);
    demand(!ids.has(item.id), `Duplicate item found with id ${item.id}.`);
    if (item.id) ids.add(item.id);
    // Some clients send a reasoning item without its id, which its encrypted content holds too.
    else if (item.type === "reasoning") ids.add(item.encrypted_content?.replace("opaque-", "rs_"));
  }
}

export function outputItems({ serial, text, reasoning, calls }: Omit<Answer, "usage">): any[] {
  const id = (prefix: string, i: number) => `${prefix}_${serial}_${reasoning === undefined ? "" : "r"}${i}`;
  const summary = [{ type: "summary_text", text: reasoning }];
  const content = [{ type: "output_text", text, annotations: [], logprobs: [] }];
  const status = "completed";
  return [
    reasoning !== undefined && {
      type: "reasoning",
      id: `rs_${serial}`,
      summary,
      encrypted_content: `opaque-${serial}`,
    },
    text !== undefined && { type: "message", id: id("msg", 0), role: "assistant", status, content },
    ...calls.map(({ id: call_id, name, namespace, args, custom }, i) => ({
      ...(custom
        ? { type: "custom_tool_call", id: id("ctc", i), input: args }
        : { type: "function_call", id: id("fc", i), arguments: args }),
      call_id,
      name,
      ...(namespace && { namespace }),
      status,
    })),
  ].filter(Boolean);
}

function textEvents(name: string, field: string, text: string, place: object) {
  return [
    ...deltas(text).map((delta) => ({ type: `response.${name}.delta`, ...place, delta })),
    { type: `response.${name}.done`, ...place, [field]: text },
  ];
}

function partEvents(partName: string, textName: string, part: any, place: object, extra = {}) {
  return [
    { type: `response.${partName}.added`, ...place, part: { ...part, text: "" } },
    ...textEvents(textName, "text", part.text, { ...place, ...extra }),
    { type: `response.${partName}.done`, ...place, part },
  ];
}

/** What an item looks like when it is announced, and the events that fill it. */
function filling(item: any, place: object): [object, object[]] {
  const status = "in_progress";
  if (item.type === "reasoning") {
    const at = { ...place, summary_index: 0 };
    const events = partEvents("reasoning_summary_part", "reasoning_summary_text", item.summary[0], at);
    return [{ summary: [], encrypted_content: undefined }, events];
  }
  if (item.type === "message") {
    const at = { ...place, content_index: 0 };
    return [{ status, content: [] }, partEvents("content_part", "output_text", item.content[0], at, { logprobs: [] })];
  }
  const field = item.type === "function_call" ? "arguments" : "input";
  return [{ status, [field]: "" }, textEvents(`${item.type}_${field}`, field, item[field], place)];
}

export const responses: Wire = {
  check({ body, items }) {
    demand(!body.previous_response_id, "previous_response_id is not supported", 400, "previous_response_not_found");
    for (const field of ["conversation", "store", "background"]) demand(!body[field], `${field} is not supported`);
    for (const [i, item] of items.entries()) {
      demand(item.type !== "item_reference" && (item.type || item.role), `Item with id '${item.id}' not found.`, 404);
      const isRepeat = item.type === "configuration_update" && items[i - 1]?.type === item.type;
      demand(!isRepeat, `input[${i}]: consecutive configuration_update items are not allowed`);
      if ((item.type ?? "message") !== "message") continue;
      demand(["system", "developer", "user", "assistant"].includes(item.role), `input[${i}].role: invalid value`);
      demand(item.content != null, `input[${i}].content is required`);
      const wrong = ["text", item.role === "assistant" ? "input_text" : "output_text"];
      for (const part of Array.isArray(item.content) ? item.content : []) {
        demand(!wrong.includes(part?.type), `input[${i}].content: invalid value '${part?.type}'`);
      }
    }
    checkPairs(items);
    checkReasoning(items);
  },

  whole(answer, { body }) {
    const { serial, truncated, usage } = answer;
    const now = Math.floor(Date.now() / 1000);
    return {
      id: `resp_${serial}`,
      object: "response",
      created_at: now,
      completed_at: now,
      status: truncated ? "incomplete" : "completed",
      incomplete_details: truncated ? { reason: "max_output_tokens" } : null,
      error: null,
      model: body.model,
      output: outputItems(answer),
      instructions: body.instructions ?? null,
      previous_response_id: null,
      tools: (body.tools ?? []).map((tool: any) => (tool.type === "function" ? { strict: true, ...tool } : tool)),
      tool_choice: body.tool_choice ?? "auto",
      parallel_tool_calls: body.parallel_tool_calls ?? true,
      metadata: body.metadata ?? {},
      text: { format: { type: "text" } },
      truncation: "disabled",
      temperature: 1,
      top_p: 1,
      presence_penalty: 0,
      frequency_penalty: 0,
      top_logprobs: 0,
      reasoning: null,
      max_output_tokens: body.max_output_tokens ?? null,
      max_tool_calls: null,
      store: false,
      background: false,
      service_tier: "default",
      safety_identifier: null,
      prompt_cache_key: body.prompt_cache_key ?? null,
      usage: usage && {
        input_tokens: usage.input,
        input_tokens_details: { cached_tokens: usage.cached },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: usage.input + usage.output,
      },
    };
  },

  frames(response) {
    const begun = { ...response, status: "in_progress", completed_at: null, output: [], usage: null };
    const events = [
      { type: "response.created", response: begun },
      { type: "response.in_progress", response: begun },
      ...response.output.flatMap((item: any, output_index: number) => {
        const [empty, fill] = filling(item, { item_id: item.id, output_index });
        return [
          { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
          ...fill,
          { type: "response.output_item.done", output_index, item },
        ];
      }),
      { type: `response.${response.status}`, response },
    ];
    return [...events.map((event, sequence_number) => frame({ ...event, sequence_number }, event.type)), DONE];
  },

  errorFrame: (message) => frame({ type: "error", code: "server_error", message, param: null }, "error"),
};
