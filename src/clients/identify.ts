// Tells a client by its tools, where no header names it. Only the reading of its wording depends on the answer.
import type { View } from "../compaction/view.ts";
import { declaredTools } from "../dialects/tools.ts";
import type { Client } from "./client.ts";
import { argumentsOf, toolOf } from "./events/calls.ts";
import { CLIENTS } from "./index.ts";

/** An agent of someone's own making may well share a few tools with a known one. */
const LEAST_DECLARED = 4;

/** A tool that a client's table has. */
export type KnownTool = { client: Client; name: string };

/** The client that has the most of these tools, unless another has as many. */
export function clientWith(tools: Iterable<KnownTool>, least = 1): Client | undefined {
  const names = new Map<Client, Set<string>>();
  for (const { client, name } of tools) names.set(client, (names.get(client) ?? new Set<string>()).add(name));
  const [best, second] = [...names]
    .map(([client, own]) => ({ client, count: own.size }))
    .sort((a, b) => b.count - a.count);
  return best && best.count >= least && best.count > (second?.count ?? 0) ? best.client : undefined;
}

/** `tools` is a request's field of that name. */
export function clientDeclaring(tools: unknown): Client | undefined {
  const known = declaredTools(tools).flatMap(({ name, properties }) =>
    CLIENTS.filter((client) => toolOf(client, name, properties)).map((client) => ({ client, name })),
  );
  return clientWith(known, LEAST_DECLARED);
}

/** The known tools that a reply calls. */
export function toolsCalledIn(reply: View): KnownTool[] {
  return CLIENTS.flatMap((client) =>
    (client.view?.(reply) ?? reply).parts.flatMap((part) => {
      const isKnown = part.type === "call" && client.tools?.[part.name] && toolOf(client, part.name, argumentsOf(part));
      return isKnown ? { client, name: part.name } : [];
    }),
  );
}

export function clientNamed(name: string | undefined): Client | undefined {
  return CLIENTS.find((client) => client.name === name);
}
