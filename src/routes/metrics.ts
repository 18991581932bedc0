// GET /metrics, in Prometheus's text format. The counters are the tenants' own, so any isolate gives the same answer.
import { callTenant } from "../tenants/cache.ts";
import { BUCKET_SECONDS, type CounterName } from "../tenants/metrics/counters.ts";
import type { TenantMetrics } from "../tenants/metrics/metrics.ts";
import { flushTallies } from "../tenants/metrics/tally.ts";
import { NO_TENANT, tenantNames } from "../tenants/objects.ts";
import { REQUEST_OUTCOMES } from "../tenants/types.ts";
import { identify, requireOperator } from "./admin/principal.ts";

type Sample = { suffix?: string; labels?: Record<string, string>; value: number };

interface Family {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  samples(metrics: TenantMetrics): Sample[];
}

function countOf({ counters }: TenantMetrics, counter: CounterName, label = ""): number {
  return counters.get(counter)?.get(label) ?? 0;
}

/** Each value of its label is there from the start, so that its first rise shows in a rate. */
function counter(name: CounterName, help: string, label?: string, values: readonly string[] = []): Family {
  const samples = (metrics: TenantMetrics): Sample[] =>
    label
      ? values.map((value) => ({ labels: { [label]: value }, value: countOf(metrics, name, value) }))
      : [{ value: countOf(metrics, name) }];
  return { name: `${name}_total`, type: "counter", help, samples };
}

function durations(metrics: TenantMetrics): Sample[] {
  let count = 0;
  const buckets = BUCKET_SECONDS.map((bound) => {
    count += countOf(metrics, "duration_bucket", String(bound));
    return { suffix: "_bucket", labels: { le: bound === Infinity ? "+Inf" : String(bound) }, value: count };
  });
  const sum = countOf(metrics, "duration_seconds");
  return [...buckets, { suffix: "_sum", value: sum }, { suffix: "_count", value: count }];
}

const REQUESTS = counter("requests", "Requests for a model, by how they ended.", "outcome", REQUEST_OUTCOMES);

const FAMILIES: Family[] = [
  REQUESTS,
  {
    name: "request_duration_seconds",
    type: "histogram",
    help: "The time until a request's response began.",
    samples: durations,
  },
  counter("waits", "Requests that were held for a compaction."),
  counter("wait_seconds", "The time for which they were held."),
  counter("folds", "Checkpoints made.", "kind", ["summarized", "ledger_only"]),
  counter("swaps", "Checkpoints that were put into use."),
  counter("summarizer_failures", "Calls to a summarizer that failed."),
  {
    ...counter("upstream_failures", "Calls to an upstream that failed, whether or not a fallback then answered."),
    samples: (metrics) =>
      metrics.upstreams.map(({ name }) => ({
        labels: { upstream: name },
        value: countOf(metrics, "upstream_failures", name),
      })),
  },
  {
    name: "upstream_failing",
    type: "gauge",
    help: "1 from when an upstream counts as failing until its next answer.",
    samples: ({ upstreams }) =>
      upstreams.map(({ name, failing }) => ({ labels: { upstream: name }, value: Number(failing) })),
  },
  counter("tokens", "Tokens of the requests. Input includes cached.", "kind", ["input", "cached", "output"]),
  counter("cost_usd", "The estimated cost of the models that have a price.", "kind", ["requests", "summarizer"]),
  {
    name: "cap_usd",
    type: "gauge",
    help: "The tenant's spending cap.",
    samples: ({ caps }) => caps.map(({ period, limit_usd }) => ({ labels: { period }, value: limit_usd })),
  },
  {
    name: "cap_spent_usd",
    type: "gauge",
    help: "What has been spent of that cap.",
    samples: ({ caps }) => caps.map(({ period, spent_usd }) => ({ labels: { period }, value: spent_usd })),
  },
  counter("webhooks_dropped", "Events that a webhook never took."),
];

function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

function lines({ name, type, help }: Omit<Family, "samples">, samples: Sample[]): string[] {
  const line = ({ suffix = "", labels = {}, value }: Sample): string => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
    return `foldgate_${name}${suffix}{${pairs}} ${value}`;
  };
  return [`# HELP foldgate_${name} ${help}`, `# TYPE foldgate_${name} ${type}`, ...samples.map(line)];
}

export async function serveMetrics(request: Request): Promise<Response> {
  requireOperator(await identify(request));
  await flushTallies();
  const read = async (name: string): Promise<{ tenant: string; metrics: TenantMetrics | undefined }> => ({
    tenant: name === NO_TENANT ? "" : name,
    // One tenant's trouble must not blind the operator to the others.
    metrics: await callTenant<TenantMetrics>(name, async (object) => object.metrics()).catch(() => undefined),
  });
  const all = await Promise.all([NO_TENANT, ...(await tenantNames())].map(read));
  const tenants = all.slice(1);

  const text = FAMILIES.flatMap((family) => {
    const samples = (family === REQUESTS ? all : tenants).flatMap(({ tenant, metrics }) =>
      (metrics ? family.samples(metrics) : []).map((sample) => ({ ...sample, labels: { tenant, ...sample.labels } })),
    );
    return lines(family, samples);
  });
  const up = lines(
    { name: "tenant_up", type: "gauge", help: "0 when a tenant's figures could not be read, and are missing here." },
    tenants.map(({ tenant, metrics }) => ({ labels: { tenant }, value: Number(!!metrics) })),
  );
  const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8", "cache-control": "no-store" };
  return new Response(`${[...text, ...up].join("\n")}\n`, { headers });
}
