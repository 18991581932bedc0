import * as z from "zod";

const item = z.int();

/**
 * One line of the conversation. A `request` stands for a message that stays whole, while the ledger is rendered. A `reply` ends the agent's turn, and a `remark` comes before a call. For a call, `about` is
 * the call and `text` its output. A `look` changes nothing. `relayed` words are those that a result gives as the user's.
 */
const line = z.object({
  item,
  kind: z.enum([
    ...["user", "request", "system", "notice", "interrupt", "reply", "remark"],
    ...["report", "relayed", "command", "look", "change", "call"],
  ] as const),
  text: z.string(),
  about: z.string().optional(),
  /** Absent where the call succeeded, and where nothing says how it ended. */
  outcome: z.enum(["failed", "refused", "stopped", "unseen"]).optional(),
  /** The first item of a line of changes that spans several. */
  from: item.optional(),
  /** How many images and files came with a user's message. */
  media: z.int().optional(),
});

/** A skill's body or a folder's rules, and how it came. `cut` is set when only its start, or nothing, found room. */
export const standingSchema = z.object({
  item,
  name: z.string(),
  via: z.enum(["system", "client", "tool"]),
  text: z.string(),
  cut: z.boolean().optional(),
  /** The item at which the agent last wrote to its file. */
  changed: item.optional(),
});

/** A command or a sub-agent whose end has not been seen. `kind` and `id` are its handle, and `seen` its newest item. */
const process = z.object({
  item,
  text: z.string(),
  kind: z.string(),
  id: z.string(),
  seen: item,
  /** Where the command was started. Absent for a sub-agent. */
  directory: z.string().optional(),
  /** Set while the ledger is rendered, for one that was last seen long before the cut. */
  isOld: z.boolean().optional(),
  onlyReads: z.boolean().optional(),
});

/** Whole lines that follow each other in a file, unless `form` says otherwise. `edited` are offsets from the first line. */
const excerpt = z.object({
  item,
  path: z.string(),
  line: z.int().optional(),
  text: z.string(),
  edited: z.array(z.int()).optional(),
  /** The lines are all of the file. */
  whole: z.boolean().optional(),
  /** The first item since that was able to change the file without showing it. */
  doubted: item.optional(),
  /** A `fragment` may begin and end within a line. The other two are texts of a tool that no table knows. */
  form: z.enum(["fragment", "returned", "given"]).optional(),
});

/** Where the newest result is that a client may point back at: in the archive of the checkpoint that folded it. */
const shownResult = z.object({ key: z.string(), path: z.string(), item, call: z.string(), checkpoint: z.string() });

/** Summary items carry this, and must open years later: add optional fields only. Lists are oldest first. */
export const ledgerSchema = z.object({
  conversation: z.array(line),
  /** How many of the user's messages found no room, and the newest of them. */
  omitted: z.object({ count: z.int(), item }).optional(),
  standing: z.array(standingSchema),
  /** The deferred tools that were loaded. */
  tools: z.array(z.string()).optional(),
  plan: z.object({ item, text: z.string(), fromOutput: z.boolean().optional() }).optional(),
  tasks: z.array(z.object({ id: z.string().optional(), text: z.string(), status: z.string() })),
  /** `perhaps` is set for a file that only a shell command named for writing, and `removed` if the last one was to remove or move it. */
  changed: z.array(z.object({ path: z.string(), perhaps: z.boolean().optional(), removed: z.boolean().optional() })),
  read: z.array(z.string()),
  files: z.array(excerpt),
  /** The working directory. `item` is absent for the one that the thread began in. */
  directory: z.object({ path: z.string(), item: item.optional() }).optional(),
  /** Where a `cd` has left a shell that stays open, if that is not the working directory. */
  shellDirectory: z.string().optional(),
  /** The line of a git command's output that named the branch. `directory` is set where it may be another tree's. */
  branch: z.object({ item, command: z.string(), text: z.string(), directory: z.string().optional() }).optional(),
  /** The latest test command, and the files that have been changed since. */
  tests: line.extend({ since: z.array(z.string()) }).optional(),
  running: z.array(process),
  shown: z.array(shownResult),
  /** Each name with its score, best first. */
  names: z.record(z.string(), z.number()),
  /** Each name whose definition was seen, with its file. */
  defined: z.array(z.tuple([z.string(), z.string()])),
});

export type Ledger = z.infer<typeof ledgerSchema>;
export type Line = z.infer<typeof line>;
export type Task = Ledger["tasks"][number];
export type Excerpt = z.infer<typeof excerpt>;
export type Standing = z.infer<typeof standingSchema>;
export type Process = z.infer<typeof process>;
export type ShownResult = z.infer<typeof shownResult>;

export function emptyLedger(): Ledger {
  const lists = { conversation: [], standing: [], tasks: [], changed: [], read: [], files: [], running: [], shown: [] };
  return { ...lists, names: {}, defined: [] };
}
