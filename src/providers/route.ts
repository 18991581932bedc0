// Which upstream a call goes to, and whether the caller's own credential may go with it.
import { credentialsIn } from "./headers.ts";
import { PROVIDERS, providerOf } from "./index.ts";
import { type Upstream, upstreamFor, withOwnKey } from "./upstream.ts";

export interface Route {
  model: string;
  upstream: Upstream | undefined;
}

/**
 * An upstream that the caller did not choose by its model. It gets their credential only if no other could be meant,
 * and else is called with its own key. Undefined when it has none.
 */
export function withSafeCredential(upstreams: Upstream[], headers: Headers, upstream: Upstream): Upstream | undefined {
  const credentials = credentialsIn(headers);
  const passing = upstreams.filter(({ pass_credential }) => pass_credential);
  const meantFor = (credential: string): Upstream[] => {
    const issuers = PROVIDERS.filter(
      (one) => one.issued?.(credential, headers) || one.login?.recognises(credential, headers),
    );
    return issuers.length > 0 ? passing.filter((one) => issuers.some((issuer) => issuer === providerOf(one))) : passing;
  };
  const isMeant = credentials.map(meantFor).every((meant) => meant.length === 1 && meant[0] === upstream);
  return credentials.length > 0 && isMeant ? upstream : withOwnKey(upstream);
}

/** `auxiliary` is the model that the policy puts in place of the one asked for. It is used where it can be reached. */
export function routeFor(upstreams: Upstream[], headers: Headers, model: string, auxiliary?: string): Route {
  const asked = { model, upstream: upstreamFor(upstreams, model) };
  if (!auxiliary) return asked;
  const serving = upstreamFor(upstreams, auxiliary);
  const upstream = serving && serving !== asked.upstream ? withSafeCredential(upstreams, headers, serving) : serving;
  return serving && !upstream ? asked : { model: auxiliary, upstream };
}
