// Only this and embeddings pass on to an upstream. A route that holds state would show one tenant's data to another.
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { callUpstream, relayed } from "../../providers/call.ts";
import { withSafeCredential } from "../../providers/route.ts";
import { type Upstream, upstreamFor } from "../../providers/upstream.ts";
import type { Context } from "../context.ts";

/** One upstream's list as it is. Of several, the models that each would be asked for, under the fields that they use. */
export async function handleModels({ http: { url, headers, signal }, caller }: Context): Promise<Response> {
  const { upstreams } = caller.tenant;
  const call = { path: `/models${new URL(url).search}`, headers, signal };
  if (upstreams[0] && upstreams.length === 1) return relayed(await callUpstream(upstreams[0], call));
  const ask = async (upstream: Upstream): Promise<Json> => {
    const called = withSafeCredential(upstreams, headers, upstream);
    return called ? asObject(await (await callUpstream(called, call)).json()) : {};
  };
  const lists = await Promise.all(upstreams.map((upstream) => ask(upstream).catch((): Json => ({}))));
  const merged = (field: string): Json[] =>
    lists.flatMap((list, at) =>
      asObjects(list[field]).filter(
        ({ id, slug, name }) => upstreamFor(upstreams, asString(slug ?? id ?? name)) === upstreams[at],
      ),
    );
  return Response.json({
    object: "list",
    data: merged("data"),
    ...(lists.some((list) => list.models) && { models: merged("models") }),
  });
}
