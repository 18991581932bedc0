// Faults that the model has to catch, at least one for each promise. Each is one edit of the source as it is bundled.
import type { Promised } from "./worker/promises.ts";

export interface Plant {
  promise: Promised;
  what: string;
  file: string;
  find: string | RegExp;
  put: string;
}

export const PLANTS: Plant[] = [
  {
    promise: "transparent",
    what: "a rewritten body loses the fields that the gateway does not know",
    file: "src/items/body.ts",
    find: "const pieces =",
    put: 'members.delete("unknown_field"); const pieces =',
  },
  {
    promise: "exact",
    what: "a history is matched by its length alone",
    file: "src/threads/history/history.ts",
    find: /digest\(this\.outline\.digests\.slice\(.*\)\)/,
    put: "digest(String(end))",
  },
  {
    promise: "exact",
    what: "a thread is found by its id, whoever asks",
    file: "src/tenants/access.ts",
    find: "owner: found.name",
    put: 'owner: "dev"',
  },
  {
    promise: "stable",
    what: "the carried request is dropped, with no swap, once a newer one comes",
    file: "src/items/splice.ts",
    find: "[...cut.requests,",
    put: "[...cut.requests.filter((at) => !history.slice(at + 1).some(({ facts }) => facts.typed)),",
  },
  {
    promise: "valid",
    what: "the request being worked on is folded",
    file: "src/compaction/decide/cut.ts",
    find: "[OPENS, TYPED, USER]",
    put: "[]",
  },
  {
    promise: "valid",
    what: "a cut may fall inside a step",
    file: "src/compaction/decide/outline.ts",
    find: "reach === index ? CUT : 0",
    put: "CUT",
  },
  {
    promise: "kept",
    what: "a ledger-only checkpoint's items are not summarized later",
    file: "src/compaction/checkpoint/draft.ts",
    find: "items.from(summarized)",
    put: "items.from(previous?.next ?? 0)",
  },
  {
    promise: "sealed",
    what: "the archive is stored as it came",
    file: "src/threads/db/database.ts",
    find: "export class Database",
    put: "const seal = (_, __, bytes) => Buffer.from(bytes); const unseal = seal; export class Database",
  },
  {
    promise: "sealed",
    what: "a plaintext item goes out when its audit entry cannot be written",
    file: "src/tenants/access.ts",
    find: ".catch(() => false)",
    put: ".catch(() => true)",
  },
  {
    promise: "portable",
    what: "a summary item leaves its head with the thread",
    file: "src/items/summary/write.ts",
    find: "front, back, covers",
    put: "front: [], back, covers",
  },
  {
    promise: "valid",
    what: "the system entry that Claude Code opens with stays before the checkpoint",
    file: "src/items/wire.ts",
    find: /const wire = repaired\((.*)\);/,
    put: "if (role) return lead.concat($1); $&",
  },
  {
    promise: "sealed",
    what: "the history is archived with a retention of 0",
    file: "src/gateway/turn/thread-client.ts",
    find: "= archives ?",
    put: "= this.access.listed ?",
  },
  {
    promise: "stable",
    what: "with a retention of 0, a client that ignores its items is handed one on every turn",
    file: "src/compaction/decide/machine.ts",
    find: 'state.job?.state !== "handed"',
    put: "true",
  },
  {
    promise: "exact",
    what: "a conversation does not get the model's replies",
    file: "src/responses/saver.ts",
    find: "JSON.stringify(output)",
    put: '"[]"',
  },
  {
    promise: "kept",
    what: "a reply that could not be stored says that it was",
    file: "src/gateway/turn/record.ts",
    find: "{} : NOT_SAVED",
    put: "{} : {}",
  },
  {
    promise: "ordered",
    what: "the request being worked on stands after what was done about it",
    file: "src/compaction/checkpoint/messages.ts",
    find: "while (isInOrder &&",
    put: "while (false &&",
  },
  {
    promise: "ordered",
    what: "a request that a summary item keeps is numbered anew",
    file: "src/compaction/checkpoint/draft.ts",
    find: "if (previous && !previous.kept) yield* kept.map(withoutResults);",
    put: `if (previous && previous === returned) {
      const requests = kept.filter(({ view }) => view.role === "user");
      yield* requests.map(({ view }) => ({ number: previous.next, view }));
    }`,
  },
  {
    promise: "roles",
    what: "tools' output is quoted in the record",
    file: "src/compaction/checkpoint/messages.ts",
    find: "splitLedger(ledger)",
    put: '{ record: ledger, output: "" }',
  },
  {
    promise: "stable",
    what: "one refusal with no reason folds the history",
    file: "src/gateway/turn/retry-rules.ts",
    find: "foreign, unexplained, overflow",
    put: "foreign, overflow",
  },
  {
    promise: "pinned",
    what: "a checkpoint that was prepared before a pin swaps in without it",
    file: "src/threads/folding/copies.ts",
    find: "if (pinnedText(db) === undefined) return stored",
    put: "return stored",
  },
  {
    promise: "pinned",
    what: "a fork does not inherit its parent's pins",
    file: "src/threads/folding/forks.ts",
    find: "if (pins && ",
    put: "if (false && ",
  },
  {
    promise: "erased",
    what: "a turn that was under way brings its deleted thread back",
    file: "src/threads/thread.ts",
    find: "record: TurnRecord): Promise<void> {",
    put: "$& this.lifecycle.wasDeleted = () => false;",
  },
  {
    promise: "counted",
    what: "a turn whose thread was deleted under it is not counted",
    file: "src/threads/thread.ts",
    find: "{ turn: record.turn }",
    put: "{}",
  },
  {
    promise: "counted",
    what: "a stream that holds only an error is counted",
    file: "src/gateway/relay/relay-events.ts",
    find: "error && usage.input === 0",
    put: "false",
  },
];
