// Where a run's requests go. The client's login goes only where the client would have sent it.
import { invalid } from "../../base/errors.ts";
import { isLoopback } from "../../base/loopback.ts";
import { PROVIDER_PRESETS, PROVIDERS, presetUrl, providerOf } from "../../providers/index.ts";
import { withLoginRules } from "../../providers/logins.ts";
import { missingDialect } from "../../providers/missing-dialect.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import type { Destination } from "../../sealing/ticket.ts";
import { secretsFrom } from "../commands/upstream.ts";
import type { Launcher } from "./clients/launcher.ts";

export interface RunFlags {
  upstream?: string;
  keyEnv?: string;
}

/** The text is not quoted, since a URL may hold a secret. */
function requireBaseUrl(text: string, what: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const hasExtras = url && (url.username || url.password || url.hash || (url.search && !providerOf({ url: text })));
  if (url && /^https?:$/.test(url.protocol) && !hasExtras) return url;
  throw invalid(`${what} a base URL such as https://host/v1, with no password or query.`);
}

/** What the options name, if anything. */
export function namedDestination({ client }: Launcher, { upstream, keyEnv }: RunFlags): Destination | undefined {
  if (upstream === undefined && keyEnv !== undefined)
    throw invalid("--key-env needs --upstream, the provider whose key it is.");
  if (upstream === undefined) return undefined;
  const presets = PROVIDER_PRESETS.join(", ");
  const parsed = requireBaseUrl(presetUrl(upstream) ?? upstream, `--upstream takes ${presets}, or`);
  const url = parsed.origin + parsed.pathname.replace(/\/+$/, "") + parsed.search;
  const key = secretsFrom({ keyEnv }).key ?? undefined;
  const provider = PROVIDERS.find(({ name }) => name === upstream) ?? providerOf({ url });
  const dialect = client.setUp?.dialect;
  if (dialect && provider?.speaks?.includes(dialect) === false) throw missingDialect(url, dialect);
  if (provider?.login)
    throw invalid(`A subscription takes the client's own login. Leave out --upstream and --key-env.`);
  if (provider && !key) throw invalid(`${provider.name} needs a key: add --key-env and the variable that holds it.`);
  if (key && !/^[ -~]+$/.test(key)) throw invalid(`The key in ${keyEnv} must be printable ASCII.`);
  if (key && parsed.protocol === "http:" && !isLoopback(parsed.hostname)) {
    throw invalid("--upstream must be https, or http on loopback, to be sent a key.");
  }
  withLoginRules({ url, key }, "--upstream");
  return { type: "key", url, key, maySummarize: true };
}

/** An upstream called main is how a gateway is set up for turns. Any other may be there only to write summaries. */
export function isSetUp({ upstreams }: Reply<"getTenant">): boolean {
  return upstreams.some(({ name, pass_credential }) => name === "main" && !pass_credential);
}

export function ownDestination(launcher: Launcher, args: string[]): Destination {
  const destination = launcher.destination(args);
  const url = destination.type === "tenant" ? undefined : destination.url;
  if (url !== undefined) requireBaseUrl(url, `${launcher.client.title}'s settings must name`);
  return destination;
}
