// What is known of an agent. The console loads the profiles too, so they import nothing of the Worker's.

import type { DialectName } from "../dialects/dialect.ts";
import type { Policy } from "../policy/schema.ts";

export const KEY_VARIABLE = "FOLDGATE_API_KEY";

export interface Client {
  /** As `foldgate connect` takes it. */
  name: string;
  title: string;
  setUp: SetUp;
  /** Whether it sent this request. Only `compaction` and `ignoresItems` need that. */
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
  compaction?: OwnCompaction;
  /** It would keep a summary item that it did not ask for, and drop nothing for it. */
  ignoresItems?: boolean;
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
