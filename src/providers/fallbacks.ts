// The other routes that the policy gives a model, and the credential with which each is called.
import { matches } from "../base/patterns.ts";
import type { Fallback, Policy } from "../policy/schema.ts";
import { credentialsIn } from "./headers.ts";
import { providerOf, traitsOf } from "./index.ts";
import { type Route, withSafeCredential } from "./route.ts";
import { type Upstream, withOwnKey } from "./upstream.ts";

export function fallbacksOf(policy: Policy, model: string): Fallback[] {
  return policy.models?.find((rule) => rule.fallbacks && matches(rule.match, model))?.fallbacks ?? [];
}

export function timeoutOf(policy: Policy, model: string): number | undefined {
  return policy.models?.find((rule) => rule.timeout_seconds && matches(rule.match, model))?.timeout_seconds;
}

/** A credential that was meant for `first` goes nowhere else. Undefined when `other` has no key of its own to use then. */
function standIn(upstreams: Upstream[], headers: Headers, first: Upstream, other: Upstream): Upstream | undefined {
  if (!first.pass_credential) return withSafeCredential(upstreams, headers, other);
  return other.url === first.url ? other : withOwnKey(other);
}

/** In the policy's order, without those that cannot be called. */
export function fallbackRoutes(upstreams: Upstream[], headers: Headers, first: Route, fallbacks: Fallback[]): Route[] {
  const { upstream: own } = first;
  // Such a caller is refused while the upstream is up, and gains nothing by its being down.
  if (!own || (own.pass_credential && credentialsIn(headers).length === 0)) return [];
  return fallbacks.flatMap(({ upstream: name, model = first.model }) => {
    const named = upstreams.find((upstream) => upstream.name === name);
    const upstream = named && (name !== own.name || model !== first.model) && standIn(upstreams, headers, own, named);
    return upstream ? [{ model, upstream }] : [];
  });
}

/** Whether `reader` can use what `maker` has signed or encrypted. */
export function sharesReasoning(reader: Upstream, maker: Upstream | undefined): boolean {
  if (reader.name === maker?.name) return true;
  return !!maker && traitsOf(reader).takesReasoning === "provider" && providerOf(maker) === providerOf(reader);
}
