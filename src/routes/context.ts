import type { Context, RequestLog, SocketTurn } from "../gateway/context.ts";
import type { HeadStart } from "../gateway/turn/head-start.ts";
import type { Ticket } from "../sealing/ticket.ts";

/** What the middleware leaves for a route. */
export interface Routed {
  Bindings: { socketTurn?: SocketTurn };
  Variables: {
    log: RequestLog;
    context: Context;
    ticket: Ticket | undefined;
    opensSocket: boolean;
    headStart: HeadStart | undefined;
  };
}
