// Log formats are undocumented and change with each release, so a field of another type counts as absent.
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function objects(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : [];
}

export function text(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** A message's content as blocks. */
export function blocks(content: unknown): Fields[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : objects(content);
}
