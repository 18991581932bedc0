import * as z from "zod";

const item = z.int();

/** The words of one item. When they were shortened, `text` is their start and `end` their end. */
const note = z.object({ item, text: z.string(), end: z.string().optional() });

/** What a tool call does, as far as its arguments say. */
const action = z.object({
  id: z.string(),
  item,
  command: z.string().optional(),
  changed: z.array(z.string()),
  read: z.array(z.string()),
  task: z.string().optional(),
});

/** Summary items carry this, and must open years later: add optional fields only. Lists are oldest first. */
export const ledgerSchema = z.object({
  typed: z.array(note),
  /** How many typed messages found no room. */
  omitted: z.int().min(0),
  instructions: z.array(note),
  injected: z.array(note),
  plan: note.optional(),
  tasks: z.array(z.object({ id: z.string().optional(), text: z.string(), status: z.string() })),
  changed: z.array(z.string()),
  read: z.array(z.string()),
  commands: z.array(z.object({ item, text: z.string(), failure: z.string().optional() })),
  /** Calls whose results are in a later batch. */
  open: z.array(action),
  /** Each name with its score, best first. */
  names: z.record(z.string(), z.number()),
});

export type Ledger = z.infer<typeof ledgerSchema>;
export type Note = z.infer<typeof note>;
export type Action = z.infer<typeof action>;
export type Task = Ledger["tasks"][number];
export type Command = Ledger["commands"][number];

export function emptyLedger(): Ledger {
  return {
    typed: [],
    omitted: 0,
    instructions: [],
    injected: [],
    tasks: [],
    changed: [],
    read: [],
    commands: [],
    open: [],
    names: {},
  };
}
