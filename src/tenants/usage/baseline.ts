// How a client compacts by itself. The net saving and `foldgate replay` both measure the gateway against this.

/** The window that Codex uses with OpenAI's models, though theirs may be larger, and with models that it does not know. */
const CODEX_WINDOW = 272_000;
export const CLIENT_SUMMARY_TOKENS = 4_000;

/** At `trigger` the client's main model writes `summary` tokens, and `kept` remain in all. */
export interface Baseline {
  name: string;
  trigger: number;
  summary: number;
  kept: number;
}

/** `window` is the model's, or 0 where that is not known. */
export function codexTrigger(model = "", window = 0): number {
  const assumed = window || CODEX_WINDOW;
  return 0.9 * (model.includes("gpt-") ? Math.min(assumed, CODEX_WINDOW) : assumed);
}

/** Claude Code's and pi's triggers are those for a window of 200,000 tokens. */
export const BASELINES = {
  codex: { name: "Codex", trigger: codexTrigger(), summary: CLIENT_SUMMARY_TOKENS, kept: 12_000 },
  "claude-code": { name: "Claude Code", trigger: 167_000, summary: CLIENT_SUMMARY_TOKENS, kept: 12_000 },
  pi: { name: "pi", trigger: 183_616, summary: CLIENT_SUMMARY_TOKENS, kept: 24_000 },
} satisfies Record<string, Baseline>;

/** One request of a made-up thread, in tokens. */
export interface Step {
  input: number;
  /** The history that was compacted just before it, or 0. */
  compacted: number;
}

/**
 * The next request of a thread that compacts at `trigger`, down to `floor`. It would be `unfolded` tokens if the thread
 * never had. `thread.shed`, the tokens that are compacted away, moves on.
 */
export function nextRequest(thread: { shed: number }, unfolded: number, trigger: number, floor: number): Step {
  const size = unfolded - thread.shed;
  const compacted = size >= trigger ? size : 0;
  const input = compacted ? Math.min(floor, size) : size;
  thread.shed = unfolded - input;
  return { input, compacted };
}
