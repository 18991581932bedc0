// What each of the doctor's checks works with.
import { asObject, asString, type Json, tryParse } from "../../base/json.ts";
import { send } from "../admin/api.ts";
import type { Session } from "../admin/command.ts";

/** How OpenAI, Anthropic, Gemini and OpenRouter refuse a call for where it comes from. */
const REFUSED_REGION =
  /unsupported_country|territory,? (?:is )?not supported|request not allowed|location is not supported|(?:not |un)(?:available|supported|allowed) (?:in|from) (?:your|this|unsupported) (?:region|countr|location)/i;
const REGION_ADVICE = "On Cloudflare, move the gateway with `foldgate deploy --region aws:us-east-1`";

export interface Check {
  check: string;
  /** `missing` is a dialect that the upstream does not speak, which is a failure only if a client needs it. */
  result: "ok" | "failed" | "skipped" | "missing";
  detail: string;
}

export interface Patient {
  url: string;
  key: string;
  /** The client's id for the thread that gets folded. */
  thread: string;
  model?: string;
  /** The name of the client that has to work. */
  client?: string;
  admin?: Session;
}

export interface ProbeReply {
  status: number;
  body: Json;
  checkpoint: string | null;
  /** Why it failed. Empty after a success. */
  fault: string;
  isRegionRefused: boolean;
}

export async function ask({ url, key, thread }: Patient, path: string, body?: Json): Promise<ProbeReply> {
  const headers = { "x-foldgate-key": key, "x-foldgate-thread": thread, "content-type": "application/json" };
  const response = await send(url, path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const text = await response.text();
  const reply = asObject(tryParse(text));
  const { status, ok } = response;
  const isRegionRefused = !ok && REFUSED_REGION.test(text);
  const reason = asString(asObject(reply.error).message).slice(0, 300) || "no reason given";
  const hint = isRegionRefused
    ? ` (The upstream refuses the region that the gateway calls from. ${REGION_ADVICE}.)`
    : "";
  const fault = ok ? "" : `HTTP ${status}: ${reason}${hint}`;
  return { status, body: reply, checkpoint: response.headers.get("x-foldgate-checkpoint"), fault, isRegionRefused };
}

export function verdict(check: string, fault: string, success: string): Check {
  return { check, result: fault ? "failed" : "ok", detail: fault || success };
}

export function skipped(check: string, detail: string): Check {
  return { check, result: "skipped", detail };
}
