// Reads the JSON in Codex's results.
import { asObject, type Json, tryParse } from "../../base/json.ts";

/** Codex cuts every result well below this length. */
const LONGEST = 1_000_000;

export function valueIn(text: string): unknown {
  return text.length > LONGEST ? undefined : tryParse(text);
}

/** The fields of a JSON object. Any other text has none. */
export function fieldsIn(text: string): Json {
  return asObject(valueIn(text));
}
