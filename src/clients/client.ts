// What is known of an agent. The console loads the profiles too, so they import nothing of the Worker's.

import type { Json } from "../base/json.ts";
import type { Event, Ran } from "../compaction/ledger/events.ts";
import type { View } from "../compaction/view.ts";
import type { DialectName } from "../dialects/dialect.ts";
import type { Policy } from "../policy/schema.ts";

export const KEY_VARIABLE = "FOLDGATE_API_KEY";

export interface Client {
  /** As `foldgate connect` takes it. */
  name: string;
  title: string;
  /** Absent for an agent that `foldgate connect` does not set up. */
  setUp?: SetUp;
  /** Whether its headers say that it sent this request. Where no client's do, a request's tools decide. */
  recognises?(headers: Headers): boolean;
  /** The headers in which it names its thread, most exact first. They count whoever sends them. */
  threadHeaders?: string[];
  /** What else its own headers say, asked of every request. `threadHeader` is the one that named the thread. */
  describe?(headers: Headers, body: Fields, threadHeader: string | undefined): Description;
  /** How the text that it puts into user messages is told from a person's. The ledger keeps the two apart. */
  injected?: {
    /** From one of these on, all of a text is the client's. */
    openings?: string[];
    /** Notices that a person's words may follow, as regular expressions' sources. Each ends its line. */
    notices?: string[];
    /**
     * The names of the tags around it, as a regular expression's source. They count at a text's start, and on lines of
     * their own at its end. Anywhere else a person may be quoting them.
     */
    tags?: string;
    /** Marks its copy of a user message that it has cut short. */
    shortened?: RegExp;
  };
  /** What the text that it adds means. Text that matches none of these is kept as a quotation. */
  notices?: Notice[];
  /** Its own tools, by their exact names. */
  tools?: Record<string, Tool>;
  /** What it writes into the result of any tool. */
  results?: {
    /** Matches what it puts before the tool's own text. */
    heading?: RegExp;
    /** Where the text starts that it has added after the tool's own, or -1. Its `notices` are looked for in that text. */
    addedAt?(text: string): number;
    /** Matches the whole result of a call that was not let run. The group `reason` holds any words given as the user's. */
    refused?: RegExp;
    /** Matches the whole of what it puts in the place of an old result. */
    cleared?: RegExp;
  };
  /** Corrects the dialect's view of a message, for a client that writes calls, results or its own text as plain text. */
  view?(view: View): View;
  compaction?: OwnCompaction;
  /** It would keep a summary item that it did not ask for, and drop nothing for it. */
  ignoresItems?: boolean;
}

/** A client that `foldgate connect` sets up. */
export type Connectable = Client & { setUp: SetUp };

/** A tool's own result. `failed` is set only where the wire format says so, which Chat Completions never does. */
export interface Result {
  text: string;
  failed: boolean;
  /** The wire format says outright that the call did not fail, so any words of failure are a program's own. */
  passed?: boolean;
  /** The lengths of the blocks that the result came in. They describe `text` only if they add up to it. */
  lengths?: number[];
}

/** One of a client's tools. The arguments of a tool that takes free text are `{ input }`. */
export interface Tool {
  /** The arguments that every call has. A tool of the same name without them is another agent's. */
  params: string[];
  /**
   * What the call and its result prove. Undefined for a result that lacks the marks which the tool is known to write: the
   * call is then quoted, and any file that it names is taken to have changed. `label` is for an `other` event.
   */
  events(args: Json, result: Result, label: string): Event[] | undefined;
  /** What the tool sets, where a sub-agent sets any `files`. After a call whose result is missing or was cleared, the ledger no longer knows that. */
  sets?: "tasks" | "plan" | "files";
  /** For a shell whose directory lasts from one call to the next. */
  keepsDirectory?: Ran["keepsDirectory"];
  /** Where the client answers a repeated call with a pointer at the earlier result. */
  pointer?: {
    /** Matches the whole of such a result. */
    pattern: RegExp;
    /** The arguments that the client compares, with their defaults filled in. */
    key(args: Json): unknown[];
  };
}

/** Text that a client adds to a thread. */
export interface Notice {
  /** Matches all of the notice, within the text that the client added. */
  pattern: RegExp;
  /** Where the client puts it: into a user message, into a system message, or after a tool's result. */
  in: ("user" | "system" | "tool")[];
  /** Empty for a notice that held only for its own turn. */
  events(match: RegExpExecArray): Event[];
}

/** How a client is pointed at a gateway. */
interface SetUp {
  /** The dialect that the client then speaks, if it is bound to one. */
  dialect?: DialectName;
  /** The file that the text goes into. Without one, it is code or shell commands. */
  file?: string;
  /** `origin` has no path, such as https://host. The text reads the API key from `KEY_VARIABLE`. */
  text(origin: string, model?: string): string;
  /** How its threads are told apart, and how its model gets recall. */
  note: string;
  /** A command that gives it recall, where `text` cannot. */
  recall?(origin: string): string;
  /** The same with the user's own subscription. `preset` is the upstream that the tenant needs. */
  subscription?: { preset: string; text(origin: string, model?: string): string };
}

/** A request's body, whose fields are decoded when they are asked for. */
export interface Fields {
  get(name: string): unknown;
  size(name: string): number;
}

export interface Description {
  /** The thread's name, where that is more than its header says. */
  thread?: string;
  /** The name of the thread that this one was forked from. */
  parent?: string;
  task?: "title" | "subagent";
  /** The summary item in the request is another agent's, whose prompt and tools must not come with it. */
  borrowsItem?: boolean;
}

/** A client that compacts by itself: it asks the model for a summary, and hands that back in a user message. */
interface OwnCompaction {
  dialect: DialectName;
  /** A context size that makes it compact when a reply reports it. */
  fullContext: number;
  /** Whether it is prompted at the trigger, in place of a swap. It always is near the body limit. */
  promptsAtTrigger(policy: Policy): boolean;
  /** Whether the last user text of a request asks for the summary. */
  asks(text: string, headers: Headers): boolean;
  /** What its user wants kept, from that text. */
  focus?(text: string): string | undefined;
  /** The reply in the form that it expects. */
  wrap?(summary: string): string;
  /** How the message begins in which it hands the summary back. */
  preamble: string;
}
