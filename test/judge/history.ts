// A session's history, with what really happened at each call.
import type { Dialect } from "../support/upstream/index.ts";
import type { Client, Exchange, Todo } from "./clients/client.ts";
import type { Disk } from "./workspace.ts";

export type Outcome = "failed" | "refused" | "stopped";

/** A command that outlasts its call. */
export interface Job {
  id: string;
  command: string;
  isTest?: boolean;
  /** How the job ended. The list is empty after a success, and has both words where both are true. */
  outcomes?: Outcome[];
}

export interface Sighting {
  job: Job;
  isRunning: boolean;
}

/** What an action knows about its own call. */
export interface Facts {
  /** The words that are true of the call. A success has none. */
  outcomes?: Outcome[];
  command?: string;
  /** The output before the client wrapped, trimmed or cut it. */
  output?: string;
  /** The paths that the call names for reading, and for writing. */
  reads?: string[];
  writes?: string[];
  /** The paths that a refused call names for writing. */
  wouldWrite?: string[];
  /** How files changed, where the call names none of them. A finding has these words. */
  cause?: string;
  isTest?: boolean;
  isDelegation?: boolean;
  /** The directory in which git ran. */
  gitIn?: string;
  plan?: string;
  /** The whole to-do list after the call. */
  todos?: Todo[];
  answers?: [question: string, answer: string][];
  /** What the agent said to the user through the call, apart from questions. */
  reply?: string;
  /** What the user really said in the result, apart from answers. */
  words?: string;
  /** The result is a page that cannot be told from the client's words for a refusal. */
  mimicsRefusal?: boolean;
  sightings?: Sighting[];
}

export interface Call extends Exchange, Facts {
  id: string;
  /** The index in the history of the reply that made the call, and of the result. */
  step: number;
  at: number;
  /** The files whose text the call changed, made or removed. */
  changed: string[];
  /** The files and the client's working directory after the call. */
  disk: Disk;
  directory: string;
}

/** One entry of a request's `messages` or `input`. */
export interface Item {
  role: "system" | "user" | "assistant" | "tool";
  /** What the user typed or the agent said. */
  words?: string;
  /** What the client wrote itself. */
  notice?: string;
  /** The calls that a reply makes, or that a result answers. */
  calls?: Call[];
  sightings?: Sighting[];
  /** The item is a question that the next item answers. */
  asks?: boolean;
}

export interface History {
  seed: number;
  client: Client;
  dialect: Dialect;
  trigger: number;
  items: Item[];
  calls: Call[];
  worktrees: string[];
  /** The text that a person added to a file in an editor, each time. */
  additions: string[];
}
