import type { Trace } from "../gateway/trace.ts";
import type { Caller } from "../tenants/types.ts";

/** What the middleware leaves for a route. */
export interface Routed {
  Variables: { trace: Trace; caller: Caller };
}
