import type { Buffer } from "node:buffer";
import { asObject } from "../base/json.ts";
import { parseSlice, readName, skipValue } from "../base/json-bytes.ts";
import { type Dialect, NO_USAGE, type Usage } from "./dialect.ts";

/** A reply may repeat the request's tools, and one of them may have a parameter of this name. */
const MAX_TRIES = 20;

function usageAt(dialect: Dialect, bytes: Buffer, at: number): Usage {
  try {
    const { value } = readName(bytes, at);
    return dialect.usage(asObject(parseSlice(bytes, value, skipValue(bytes, value))));
  } catch {
    return NO_USAGE;
  }
}

/** The last usage in a reply or in some of its events, found without parsing the rest. */
export function findUsage(dialect: Dialect, bytes: Buffer): Usage {
  let output = 0;
  let at = bytes.length;
  for (let tries = 0; tries < MAX_TRIES && at > 0; tries++) {
    at = bytes.lastIndexOf('"usage"', at - 1);
    const usage = at < 0 ? NO_USAGE : usageAt(dialect, bytes, at);
    // A Messages stream may report its input in the first event and its output in the last.
    output ||= usage.output;
    if (usage.input > 0) return { ...usage, output };
  }
  return { ...NO_USAGE, output };
}
