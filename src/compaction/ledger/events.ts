// What happened in a thread, in no client's words. The ledger is built from these events alone.

/** How a call ended. `refused` means that it never ran, and `unseen` that its result is missing or was cleared. */
export type Outcome = "succeeded" | "failed" | "refused" | "stopped" | "unseen";

/** Whole lines that follow each other in a file. `line` is the number of the first, where the result proves it. */
export interface Lines {
  line?: number;
  text: string;
}

export type Change =
  | { type: "written"; text: string }
  /**
   * `old` stood in the file once, unless `all` is set. A patch's hunk has `wholeLines`, and may have stood there twice.
   * A `loose` tool settles for lines that resemble `old`, so a copy that lacks `old` may still hold the replaced lines.
   */
  | { type: "replaced"; old: string; text: string; all?: boolean; wholeLines?: boolean; loose?: boolean }
  /** The file was deleted, moved, or changed in a way that the call does not spell out. */
  | { type: "unknown" };

/** What the agent polls or stops a process or a sub-agent by. `kind` is the client's word for it, such as "session". */
export interface Handle {
  kind: string;
  id: string;
}

/** An entry of a to-do list. A field that an update leaves out stays as it was. */
export interface TaskFields {
  id?: string;
  text?: string;
  status?: string;
}

/** A shell command and what it printed. */
export interface Ran {
  type: "ran";
  command: string;
  /** Where the call had it start. Default: the working directory. */
  directory?: string;
  /** A `cd` lasts beyond the call: for the `shell` alone, and only if the command succeeds, or for all the `agent`'s tools. */
  keepsDirectory?: "shell" | "agent";
  /** What it printed, without the client's status lines. */
  output: string;
  /**
   * The unbroken stretches of whole lines in `output`, unchanged. The first starts where the program began to print, and
   * the last ends where it stopped, so either may be empty. Without these, no file's text is taken from the output.
   */
  stretches?: string[];
  /** The client drops blank lines at the start of an output, so a line's place in it proves no line number. */
  trimmed?: boolean;
  /** Absent where the client does not say, and while the command runs. */
  outcome?: Outcome;
  /** Set while the command runs on. */
  handle?: Handle;
  /** Programs of the client's own, whose changes to files are given as further events. */
  ownPrograms?: string[];
  /** No table vouches for the tool, which may have run the command on another machine, or not at all. */
  unverified?: boolean;
}

export type Event =
  /** Words of a person, the model, a system message or the client itself. `media` counts the images and files beside them. */
  | { type: "said"; speaker: "user" | "agent" | "system" | "client"; text: string; media?: number }
  /** A person's answer, in the result of the client's own tool for asking one. */
  | { type: "answered"; question: string; text: string }
  /** Words that any other result gives as a person's. A page can forge those, so they stay tool output. */
  | { type: "relayed"; text: string }
  /** The user stopped the agent's turn. */
  | { type: "interrupted" }
  /** A skill's body or a folder's rules, which the client will not send again. `name` is the same for each version. */
  | { type: "loaded"; name: string; text: string }
  /** The working directory, from which relative paths start, is now this absolute path. */
  | { type: "entered"; directory: string }
  /** `whole` means that the excerpts are all of the file. */
  | { type: "read"; path: string; excerpts: Lines[]; whole: boolean }
  /** The result proves that the change was made. */
  | { type: "edited"; path: string; change: Change }
  /** Any file whose name occurs in `text` may have changed, or without one any at all. With `old`, only lines that hold part of that text may have. */
  | { type: "touched"; text?: string; old?: string; wholeLines?: boolean }
  /** A tool that no table knows has `returned` this text for a file, or was `given` it. */
  | { type: "quoted"; path: string; text: string; how: "returned" | "given" }
  | Ran
  /** Word of the process with this id. An `outcome` means that it has ended, and a `handle` that it goes on under another. */
  | { type: "polled"; id: string; output: string; outcome?: Outcome; handle?: Handle }
  /** A list of all that runs. A process whose id is not in `text` has ended. */
  | { type: "surveyed"; text: string }
  /** An empty `text` withdraws the plan. `fromOutput` is set where the plan's text is taken from the result, and not from the call. */
  | { type: "planned"; text: string; fromOutput?: boolean }
  /** The whole to-do list or, with `merge`, tasks that are new or changed. The status "deleted" removes a task. */
  | { type: "listed"; tasks: TaskFields[]; merge?: boolean }
  /** A sub-agent got a task. It has a `handle` if it works on after the call. Unless it `onlyReads`, any file may change. */
  | { type: "delegated"; task: string; handle?: Handle; onlyReads?: boolean }
  /** A sub-agent has ended with this report, which may be empty. Without an `id` it is the one that the same call started. */
  | { type: "reported"; id?: string; text: string }
  /** A result that the client may later point back at. `key` is the same for the calls that ask for the same of `path`. */
  | { type: "shown"; key: string; call: string; path: string }
  /** A result that only points back at the newest one with this key. */
  | { type: "pointed"; key: string; call: string }
  /**
   * Any other call. `label` is its tool's name and the gist of its arguments. One that `looks` changes nothing. One that is
   * `unconfirmed` is of a known tool, and lacks that tool's marks of success.
   */
  | { type: "other"; label: string; output: string; outcome?: Outcome; looks?: boolean; unconfirmed?: boolean };

/** An event, with the number of the item that shows it and the way by which it came. */
export type Happened = Event & { item: number; via: "user" | "system" | "model" | "tool" };
