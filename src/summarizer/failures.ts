// Why a call to a summarizer failed, in words. Only the code is stored: a provider's own words may quote the transcript.

const CAUSES = new Map(
  Object.entries({
    http_401: "Its provider refused the upstream's key",
    http_402: "The account at its provider has no credit",
    http_403: "Its provider does not allow this model, or calls from this region",
    http_404: "Its provider has no such model or route",
    http_408: "Its provider gave up waiting for it",
    http_429: "Its provider's rate limit or quota was reached",
    resting: "It was not called, because its provider had asked for a pause",
    silent: "It is not answering, and the gateway is still waiting",
    timeout: "It did not finish within its time limit",
    unreachable: "Its provider could not be reached, or broke the connection",
    overflow: "The transcript was too long for its window",
    error_in_reply: "Its provider reported an error in the middle of the reply",
    empty: "It gave an empty summary",
    cut_off: "Its summary was cut off",
    oversized: "Its summary was far too long",
    markup: "It gave a tool call or data in place of a summary",
    forgetful: "Its summary dropped the earlier notes",
    refusal: "It declined to write a summary",
  }),
);

export function causeOf(code: string): string {
  const status = /^http_(\d+)$/.exec(code)?.[1];
  const general = status?.startsWith("5") ? "Its provider failed or is overloaded" : "Its provider refused the request";
  return (CAUSES.get(code) ?? general) + (status ? ` (HTTP ${status})` : "");
}
