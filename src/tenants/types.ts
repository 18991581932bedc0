import type { ModelCall } from "../compaction/checkpoint/compact.ts";
import type { Policy, PolicyFields } from "../policy/schema.ts";
import type { Upstream } from "../providers/upstream.ts";
import type { DataKeys } from "../sealing/cipher.ts";
import type { WebhookEvent } from "./webhooks/events.ts";

/** What the request path and the threads need of a tenant. It lives in memory only, and is trusted for at most 5 s. */
export interface TenantConfig {
  name: string;
  /** Random. A tenant that is deleted and made again has another. */
  id: string;
  dataKeys: DataKeys;
  upstreams: Upstream[];
  policy: PolicyFields;
  /** What is laid over the policy for an owner. */
  overrides: Map<string, PolicyFields>;
  /** Counts every change to the policy or to an override. */
  policyVersion: number;
  /** The plaintext grants that were live when this was read. Only the Tenant object can allow a disclosure. */
  grants: Grant[];
  webhooks: Webhook[];
  /** Daily ones first. Absent from an object that still runs the release before. */
  reachedCaps?: Cap[];
}

/** A spending cap, and how much of it is used. */
export interface Cap {
  /** Null for the whole tenant's. */
  owner: string | null;
  period: "daily" | "monthly";
  limit_usd: number;
  spent_usd: number;
  reached: boolean;
  resets_at: string;
  /** Some of the models that `spent_usd` counts at an assumed price. */
  unpriced_models: string[];
}

export type Grant = {
  id: string;
  actor: string;
  reason: string;
  /** A thread's key or the client's own id for it. Null for every thread. */
  thread: string | null;
  created_at: string;
  /** Null until it is ended. */
  expires_at: string | null;
};

export interface Webhook {
  id: string;
  url: string;
  secret: string;
  events: WebhookEvent[];
  timeout_seconds: number;
}

/** What happened, for the audit log. It is stored readably: never put message text, a query or a key in it. */
export interface AuditEvent {
  /** `operator`, `admin:NAME`, `key:NAME` or `foldgate`. */
  actor: string;
  /** Such as `recall` or `policy.changed`. */
  action: string;
  /** The thread's key. */
  thread?: string | null;
  reason?: string;
  details?: Record<string, string | number | boolean | null | undefined>;
}

export interface Caller {
  tenant: TenantConfig;
  /** The name of the API key. */
  owner: string;
  keyId: string;
  /** The tenant's policy with the key's laid over it. */
  policy: Policy;
  /** Where a run's provider has taken the place of the tenant's upstreams: those, and any that it lends to summaries. */
  run?: { stored: Upstream[]; lent: Upstream[] };
}

/** One request that went upstream, in counts. */
export interface Turn {
  /** Rises by one within a thread. */
  id: number;
  at: number;
  model: string;
  /** The name of the upstream that answered. Null in a turn that was stored before threads kept it. */
  upstream: string | null;
  mode: Policy["mode"];
  trigger: number;
  /** The model's window, or 0 where it is unknown. */
  window: number;
  /** Input tokens that went upstream, cached ones included: as reported, else estimated. */
  input: number;
  /** The size of the context: less than `input` where that adds up several rounds. */
  size: number;
  /** A request beside the thread's own, such as one for a title, which says nothing about the thread. */
  side: boolean;
  cached: number;
  cacheWrite: number;
  output: number;
  /** Estimate of the input had nothing ever been folded. */
  unfolded: number;
  /** Estimate of the tokens that are new since the turn before: all of them on a first turn. */
  added: number;
  checkpoint: string | null;
  /** The first turn with this checkpoint. */
  swap: boolean;
  /** How long the request was held for a compaction. */
  waitedMs: number;
}

/** One attempt at a checkpoint, in counts. */
export interface Compaction {
  /** Rises by one within a thread. */
  id: number;
  at: number;
  outcome: "summarized" | "ledger_only" | "failed";
  checkpoint: string | null;
  durationMs: number;
  /** Every call to a cheap model, the failed ones too. */
  calls: ModelCall[];
}

/** A call to a summarizer that failed, or with the code `silent`, one that has brought no text since `at`. */
export interface SummarizerFailure {
  at: number;
  model: string;
  code: string;
}

/** What a thread tells its tenant: at its first turn, then every few seconds while it is in use. */
export interface ThreadReport {
  tenantId: string;
  /** The thread's key: 24 hex digits. It names the object, and is the thread's id in the admin API. */
  key: string;
  /** The id that the client gave, if any. */
  name: string | null;
  owner: string;
  /** False for an owner's index, which counts the requests that belong to no thread. */
  listed: boolean;
  /** A thread that expires and comes back has a new `createdAt`, and counts its ids from 1 again. */
  createdAt: number;
  usedAt: number;
  /** The same turns and compactions may be reported twice. */
  turns: Turn[];
  compactions: Compaction[];
  /** The newest failure of a compaction that has not ended yet. */
  ongoing?: SummarizerFailure;
}

export const REQUEST_OUTCOMES = [
  "ok",
  "cancelled",
  "invalid",
  "unauthorized",
  "rate_limited",
  "capped",
  "upstream_error",
  "gateway_error",
] as const;

export type RequestOutcome = (typeof REQUEST_OUTCOMES)[number];

/** How a request for a model ended. */
export interface RequestResult {
  at: number;
  outcome: RequestOutcome;
  /** Until its response began. */
  ms: number;
  owner?: string;
  model?: string;
}

export interface AttemptResult {
  upstream: string;
  failure?: string;
  /** After a failure its requests go elsewhere, so no second failure may follow. */
  hasFallback?: boolean;
}

/** What one isolate has seen of a tenant since it last told it. */
export interface MetricsTally {
  requests: RequestResult[];
  attempts: AttemptResult[];
}
