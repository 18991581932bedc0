// Turns one call and its result into events, by the table of the client that made the call.
import { digest } from "../../base/digest.ts";
import type { Json } from "../../base/json.ts";
import { clip, fieldsOf } from "../../base/text.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import { isClearedNote } from "../../compaction/placeholder.ts";
import type { CallPart, ResultPart } from "../../compaction/view.ts";
import type { Client, Result, Tool } from "../client.ts";
import { noticesIn } from "./notices.ts";
import { seemsToHaveBlock, splitBlock } from "./own-text.ts";
import { commandIn, pathIn, unknownCall } from "./unknown-tool.ts";

const LABEL_CHARACTERS = 200;
const FORGOTTEN: Record<NonNullable<Tool["sets"]>, Event> = {
  tasks: { type: "listed", tasks: [] },
  files: { type: "touched" },
  plan: { type: "planned", text: "" },
};

export function argumentsOf({ input }: CallPart): Json {
  return fieldsOf(input) ?? { input };
}

/** The client's tool of this name, if it takes such arguments. */
export function toolOf(client: Client | undefined, name: string, args: Json): Tool | undefined {
  const tool = client?.tools && Object.hasOwn(client.tools, name) ? client.tools[name] : undefined;
  return tool?.params.every((param) => args[param] !== undefined) ? tool : undefined;
}

function labelOf(call: CallPart, args: Json): string {
  const isLong = call.input.length > LABEL_CHARACTERS;
  return clip(`${call.name} ${commandIn(args) ?? (isLong ? pathIn(args) : undefined) ?? call.input}`, LABEL_CHARACTERS);
}

function resultEvents(client: Client | undefined, call: CallPart, args: Json, result: Result | undefined): Event[] {
  const label = labelOf(call, args);
  const tool = toolOf(client, call.name, args);
  if (!result || client?.results?.cleared?.test(result.text) || isClearedNote(result.text, "bracketed")) {
    const unseen = unknownCall(call.name, args, { label, output: "", outcome: "unseen" }, !!tool);
    return tool?.sets ? [...unseen, FORGOTTEN[tool.sets]] : unseen;
  }
  const refusal = !result.passed && client?.results?.refused?.exec(result.text);
  if (refusal) {
    const reason = refusal.groups?.reason?.trim();
    const relayed: Event[] = reason ? [{ type: "relayed", text: reason }] : [];
    return [{ type: "other", label, output: "", outcome: "refused" }, ...relayed];
  }
  const key = tool?.pointer && digest(JSON.stringify([call.name, tool.pointer.key(args)]));
  if (key && tool.pointer?.pattern.test(result.text)) return [{ type: "pointed", key, call: call.id }];
  // A block whose record was folded earlier is not told from an imitation, and is no part of a file either way.
  const known = seemsToHaveBlock(result.text) ? undefined : tool;
  const events = known?.events(args, result, label);
  const outcome = result.failed ? "failed" : undefined;
  if (!events) return unknownCall(call.name, args, { label, output: result.text, outcome }, !!known);
  const loads: Event[] = events.some(({ type }) => type === "loaded") ? [{ type: "other", label, output: "" }] : [];
  const shown: Event[] = key && !result.failed ? [{ type: "shown", key, call: call.id, path: pathIn(args) ?? "" }] : [];
  return [...events, ...loads, ...shown];
}

function ownEvents(client: Client | undefined, call: CallPart, result: Result | undefined): Event[] {
  const args = argumentsOf(call);
  const keepsDirectory = toolOf(client, call.name, args)?.keepsDirectory;
  const events = resultEvents(client, call, args, result);
  return keepsDirectory ? events.map((event) => (event.type === "ran" ? { ...event, keepsDirectory } : event)) : events;
}

/** Whatever follows a tool's output may be part of that output, so none of it speaks for the user. */
function asOutput(event: Event): Event[] {
  if (event.type === "answered") return [{ type: "relayed", text: event.text }];
  if (event.type !== "said") return [event];
  return event.speaker === "user" ? [{ type: "relayed", text: event.text }] : [];
}

/** What stays of an event once the client has taken its result's text out: how it ended, and what a person said. */
function withoutOutput(event: Event): Event[] {
  switch (event.type) {
    case "ran":
      return [{ ...event, output: "", stretches: undefined }];
    case "polled":
    case "other":
      return [{ ...event, output: "" }];
    case "read":
      return [{ ...event, excerpts: [], whole: false }];
    case "reported":
      return [{ ...event, text: "" }];
    case "quoted":
      return event.how === "given" ? [event] : [];
    case "planned":
      return event.fromOutput ? [] : [event];
    case "loaded":
    case "shown":
      return [];
    default:
      return [event];
  }
}

/** A result without what the client has added to it. */
export function ownText(client: Client | undefined, text: string): string {
  const at = client?.results?.addedAt?.(text) ?? -1;
  return at < 0 ? text : text.slice(0, at);
}

/** `result` is undefined for a call that was never answered. `records` are the checkpoints that came back as messages. */
export function callEvents(
  client: Client | undefined,
  call: CallPart,
  result?: ResultPart,
  records: ReadonlySet<string> = new Set(),
): Event[] {
  if (!result) return ownEvents(client, call, undefined);
  const sent = result.original ?? result.text;
  const [headed, carried] = splitBlock(sent, records);
  const whole = headed.slice(client?.results?.heading?.exec(headed)?.[0].length);
  const text = ownText(client, whole);
  const notices = client?.notices?.filter((notice) => notice.in.includes("tool")) ?? [];
  // A result with a block may have lost its middle, so it proves nothing of a file.
  const isCut = headed !== sent;
  const own = ownEvents(client, call, { ...result, text });
  const events = [
    ...(isCut ? own.flatMap(withoutOutput) : own),
    ...noticesIn(whole.slice(text.length), notices, () => []).flatMap(asOutput),
    ...carried,
  ];
  return result.original === undefined ? events : events.flatMap(withoutOutput);
}
