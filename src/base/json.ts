export type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

// Lenient readers, for values whose shape is the upstream's business.

export function asObject(value: unknown): Json {
  return isObject(value) ? value : {};
}

export function asObjects(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function asString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: unknown): number {
  return typeof value === "number" && value > 0 && value < 2 ** 32 ? Math.round(value) : 0;
}

function keepDigits(_: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  // Node 20, which the command runs on, passes no source.
  return isRounded && source ? (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(source) : value;
}

/** For a value that will be written again: a long number, such as an id in a tool's input, keeps every digit. */
export function parseExact(text: string): unknown {
  return JSON.parse(text, /[:,[]\s*-?\d{16}/.test(text) ? keepDigits : undefined);
}

/** The value of JSON text, or undefined when it is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

/** The strings in a list, or the one string that the value is. */
export function strings(value: unknown): string[] {
  return [value].flat().filter((entry) => typeof entry === "string");
}
