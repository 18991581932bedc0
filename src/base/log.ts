/** Writes one structured line. Fields are ids, counts and codes: never message text, keys or a provider's words. */
export function log(event: string, fields: Record<string, string | number | boolean | null | undefined>): void {
  console.log(JSON.stringify({ event, ...fields }));
}

/** What may be logged of an unexpected error: its class and where it was thrown. Its message can quote the input. */
export function fault(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length);
  return `${error.name} ${frames?.match(/at .*/)?.[0] ?? ""}`;
}
