// Over a socket, Codex puts into messages what it would send and read as headers.
import { asObject, asString, type Json, tryParse } from "../../base/json.ts";
import { codex } from "./index.ts";

const METADATA = "x-codex-turn-metadata";
const TURN_STATE = "x-codex-turn-state";
const PER_TURN = [METADATA, TURN_STATE, "x-codex-window-id", "x-openai-internal-codex-responses-lite"];
const MAX_HEADER_LENGTH = 8_000;

/** In a message the metadata may list every tool, which is too much for a header. */
function shortened(text: string): string {
  if (text.length <= MAX_HEADER_LENGTH) return text;
  const fields = Object.entries(asObject(tryParse(text)));
  return JSON.stringify(Object.fromEntries(fields.filter(([, value]) => JSON.stringify(value).length < 500)));
}

/** The handshake's are those of the first request, which may have been one for compaction. */
export function setTurnHeaders(headers: Headers, clientMetadata: unknown): void {
  const metadata = asObject(clientMetadata);
  if (!metadata[METADATA]) return;
  for (const name of PER_TURN) {
    const value = asString(metadata[name] ?? metadata[`ws_request_header_${name.replaceAll("-", "_")}`]);
    if (value && !/\p{Cc}/u.test(value)) headers.set(name, shortened(value));
    else headers.delete(name);
  }
}

function windowOf(headers: Headers, name: string): Json | undefined {
  const number = (field: string): number => Number(headers.get(`x-codex-${name}-${field}`) ?? Number.NaN);
  const window = { used_percent: number("used-percent"), window_minutes: number("window-minutes") };
  return Number.isFinite(window.used_percent) ? { ...window, reset_at: number("reset-at") } : undefined;
}

/** The events that stand for a response's headers: the routing token, and how much of a subscription is used. */
export function headerEvents(request: Headers, response: Headers): Json[] {
  if (!codex.recognises?.(request)) return [];
  const state = response.get(TURN_STATE);
  const limits = { primary: windowOf(response, "primary"), secondary: windowOf(response, "secondary") };
  return [
    ...(state ? [{ type: "response.metadata", headers: { [TURN_STATE]: state } }] : []),
    ...(limits.primary || limits.secondary ? [{ type: "codex.rate_limits", rate_limits: limits }] : []),
  ];
}
