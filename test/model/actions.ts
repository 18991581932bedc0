// What can happen to a tenant's threads. A scenario is plain data, so fast-check can shrink it and a run can print it.
import * as fc from "fast-check";
import { DIALECTS } from "../support/threads.ts";
import { SUMMARY_FAULTS } from "../support/upstream/index.ts";

const upTo = (max: number, min = 0) => fc.noBias(fc.integer({ min, max }));
const anyOf = <const T>(...values: T[]) => fc.noBias(fc.constantFrom(...values));
/** Undefined, but for about one time in `odds`. */
const rarely = <T>(odds: number, value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: odds - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
const flag = (odds: number) => rarely(odds, fc.constant(true));
const action = <const K, T>(kind: K, fields: { [F in keyof T]: fc.Arbitrary<T[F]> }) =>
  fc.record({ kind: fc.constant(kind), ...fields }, { noNullPrototype: true }) as fc.Arbitrary<{ kind: K } & T>;

/** Which client acts, and how far back in its history. Both wrap around. */
const who = upTo(5);
const back = upTo(12, 1);

const fault = fc.oneof(
  anyOf(429, 500, "reset", "reset once", "cut", "broken", "error", "only an error"),
  anyOf("overflow", "overflow", "overflow, then reset", "no usage", "evict", "reset once"),
  anyOf("400 once", "400 twice"),
);

const turn = action("turn", {
  who,
  /** Of each tool result or user message that is added. */
  tokens: anyOf(20, 100, 200, 300, 450),
  /** Words beside tool results. `again` repeats an earlier message exactly. */
  words: rarely(6, anyOf("new", "again")),
  aside: rarely(12, anyOf("instruction", "control", "foreign compaction")),
  calls: anyOf(0, 1, 1, 1, 2, 3),
  thinks: flag(3),
  stream: rarely(2, fc.record({ chunk: anyOf(4_000, 4_000, 1_500, 311), crlf: flag(5) })),
  pretty: flag(8),
  /** What the client does with a summary item in the reply. */
  item: anyOf("ignore", "ignore", "append", "replace", "replace all"),
  upstream: rarely(9, fault),
  /** The reply never arrives, so the next turn is a retry. */
  lost: flag(20),
});

const policy = fc.oneof(
  fc.record({ trigger_tokens: upTo(3_000, 1_000) }),
  fc.record({ prepare_ratio: anyOf(0.9, 0.5, 1) }),
  fc.record({ tail_tokens: anyOf(80, 0, 500) }),
  fc.record({ strategy: anyOf("fold", "fold", "handoff") }),
  fc.record({ mode: anyOf("on", "on", "on", "off", "shadow") }),
);

const weighted = [
  [60, turn],
  [5, action("together", { turns: fc.array(turn, { minLength: 2, maxLength: 3 }) })],
  // A late one begins once the provider has the request.
  [3, action("outage", { of: anyOf("reads", "writes", "audit"), late: flag(3), turn })],
  [3, action("compact", { who, form: anyOf("route", "item", "text"), retains: flag(2), stream: flag(2) })],
  [2, action("rewind", { who, back })],
  [2, action("edit", { who, back: upTo(40, 1) })],
  [3, action("fork", { who, back: upTo(6), as: anyOf("same id", "same id", "new id", "child", "other owner") })],
  [3, action("policy", { policy })],
  [3, action("summarizer", { fault: rarely(2, anyOf(...(Object.keys(SUMMARY_FAULTS) as Fault[]))) })],
  [2, action("plaintext", { on: flag(2) })],
  [2, action("evict", {})],
  [2, action("wait", { minutes: anyOf(1, 6, 20) })],
  [1, action("expire", {})],
  [3, action("pin", { who, remove: flag(3) })],
  [1, action("delete", { who, by: anyOf("client", "client", "operator"), turn: rarely(2, turn) })],
  [1, action("usage", {})],
] as const;

const scenario = fc.record({
  client: fc.record({
    dialect: anyOf(...DIALECTS, "responses"),
    /** It sends a thread id. */
    named: anyOf(true, true, undefined),
    /** `stored`, `conversation` and `codex` are ways of Responses clients. `threshold` asks for compaction at the trigger. */
    style: anyOf("plain", "threshold", "stored", "conversation", "codex"),
  }),
  trigger: upTo(2_000, 1_000),
  /** The tenant's retention is 0. */
  keepsNoText: flag(5),
  actions: fc.array(fc.oneof(...weighted.map(([weight, arbitrary]) => ({ weight, arbitrary }))), {
    maxLength: 160,
    size: "max",
  }),
});

export const scenarios = fc.noBias(scenario);

type ValueOf<A> = A extends fc.Arbitrary<infer T> ? T : never;
export type Fault = keyof typeof SUMMARY_FAULTS;
export type Turn = ValueOf<typeof turn>;
export type Action = ValueOf<(typeof weighted)[number][1]>;
export type Scenario = Omit<ValueOf<typeof scenario>, "actions"> & { actions: Action[] };
