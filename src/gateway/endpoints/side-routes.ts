// The routes that a subscription's client needs beside the turn. Some hold state, so only its own credential goes.
import { Refusal } from "../../base/errors.ts";
import { callUpstream, relayed } from "../../providers/call.ts";
import { PROVIDERS } from "../../providers/index.ts";
import { homesOf } from "../../providers/logins.ts";
import { withSafeCredential } from "../../providers/route.ts";
import type { Context } from "../context.ts";
import { readBytes } from "../turn/read-bytes.ts";

export const SIDE_ROUTES = PROVIDERS.flatMap(({ login }) => login?.sideRoutes ?? []);

export async function handleSideRoute(context: Context, path: string): Promise<Response> {
  const { headers, signal } = context.http;
  const { upstreams } = context.caller.tenant;
  const subscriptions = PROVIDERS.filter(({ login }) => login?.sideRoutes.includes(path));
  const homes = subscriptions.flatMap((subscription) => homesOf(subscription, upstreams));
  const upstream = homes.find(
    (home) => upstreams.length === 1 || withSafeCredential(upstreams, headers, home) === home,
  );
  if (!upstream) {
    throw new Refusal(404, "unknown_route", `Foldgate has no route POST ${path}, except for a caller's own login.`);
  }
  return relayed(await callUpstream(upstream, { path, body: await readBytes(context), headers, signal }));
}
