// The ledger of summary item format 1, and its migration. A checkpoint that holds one is known by its digest, so it is
// read as it was written, and migrated only when the next checkpoint continues it.
import * as z from "zod";
import { GAP } from "./render/lines.ts";
import { emptyLedger, type Ledger, type Line, standingSchema } from "./schema.ts";

const item = z.int();
const note = z.object({ item, text: z.string(), end: z.string().optional() });
const ending = z.enum(["failed", "stopped", "unknown"]).optional();
const step = note.extend({
  kind: z.enum(["reply", "remark", "report", "command", "look", "change", "call"]),
  about: z.string().optional(),
  outcome: ending,
});
const excerpt = z.object({
  item,
  path: z.string(),
  line: z.int().optional(),
  text: z.string(),
  edited: z.array(z.int()).optional(),
});

export const firstLedgerSchema = z.object({
  typed: z.array(note),
  answers: z.array(note.extend({ via: z.enum(["answer", "rejection", "comment"]), to: z.string() })).optional(),
  omitted: z.int().min(0),
  instructions: z.array(note),
  injected: z.array(note),
  standing: z.array(standingSchema).optional(),
  tools: z.array(z.string()).optional(),
  plan: note.optional(),
  tasks: z.array(z.object({ id: z.string().optional(), text: z.string(), status: z.string() })),
  changed: z.array(z.string()),
  read: z.array(z.string()),
  commands: z.array(z.object({ item, text: z.string(), failure: z.string().optional(), ended: ending })),
  steps: z.array(step).optional(),
  turn: item.optional(),
  files: z.array(excerpt).optional(),
  branch: note.optional(),
  tests: step.extend({ since: z.array(z.string()) }).optional(),
  running: z.array(z.object({ item, text: z.string(), kind: z.string(), id: z.string().optional() })).optional(),
  open: z.array(z.looseObject({})),
  names: z.record(z.string(), z.number()),
  defined: z.array(z.tuple([z.string(), z.string()])).optional(),
});

export type FirstLedger = z.infer<typeof firstLedgerSchema>;

function words({ item, text, end }: z.infer<typeof note>): Pick<Line, "item" | "text"> {
  return { item, text: end === undefined ? text : `${text} ${GAP} ${end}` };
}

function stepLine({ kind, about, outcome, ...rest }: z.infer<typeof step>): Line {
  return { ...words(rest), kind, about, outcome: outcome === "unknown" ? "unseen" : outcome };
}

function conversationOf(old: FirstLedger): Line[] {
  const as = (kind: Line["kind"], notes: z.infer<typeof note>[]): Line[] =>
    notes.map((each) => ({ ...words(each), kind }));
  // Format 1 took a person's answer from any tool whose name suggested one.
  const relayed = (old.answers ?? []).map((each): Line => ({ ...words(each), kind: "relayed", about: each.to }));
  const commands = old.commands.map(({ item, text, failure, ended }) => {
    const outcome = ended ?? (failure === undefined ? undefined : "failed");
    return stepLine({ item, kind: "command", about: `$ ${text}`, text: failure ?? "", outcome });
  });
  const tests = old.tests && !old.steps?.some((each) => each.item === old.tests?.item) ? [old.tests] : [];
  return [
    ...[...(old.steps ?? []), ...tests].map(stepLine),
    ...commands,
    ...relayed,
    ...as("system", old.instructions),
    ...as("notice", old.injected),
    ...as("user", old.typed),
  ].sort((a, b) => a.item - b.item);
}

/**
 * Format 1 guessed the branch, which command ran tests and where each line of a file stood. The first two are not carried
 * on as facts, and its excerpts go on as quotations without line numbers.
 */
export function migrateLedger(old: FirstLedger): Ledger {
  const { standing = [], tools, tasks, read, names, defined = [] } = old;
  const conversation = conversationOf(old);
  return {
    ...emptyLedger(),
    ...{ conversation, standing, tools, tasks, read, names, defined },
    omitted: old.omitted > 0 ? { count: old.omitted, item: conversation.at(-1)?.item ?? 0 } : undefined,
    plan: old.plan && words(old.plan),
    changed: old.changed.map((path) => ({ path })),
    files: (old.files ?? [])
      .filter(({ path }) => !path.includes("\n"))
      .map(({ item, path, text, edited }) => ({ item, path, text, edited, form: edited ? "given" : "returned" })),
    running: (old.running ?? []).map(({ item, text, kind, id = "" }) => {
      return { item, text, kind, id, seen: item, directory: kind === "sub-agent" ? undefined : "" };
    }),
  };
}
