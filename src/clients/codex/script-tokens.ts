// Splits a code mode script into tokens, and reads its literal values. Nothing is evaluated.

/** A string's `text` is one quotation mark, so that code can be searched without meeting what strings hold. */
export interface Token {
  text: string;
  /** Set for a string, unless it is a template that holds an expression. */
  value?: string;
  /** A string as it is spelled. */
  source?: string;
}

export interface Literal {
  value: unknown;
  /** The index of the token after the literal. */
  end: number;
}

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\[\s\S])*"?|'(?:[^'\\\n]|\\[\s\S])*'?|(?:String\.raw)?`(?:[^`\\]|\\[\s\S])*`?|[\w$]+|=>|\S/g;
const ESCAPE = /\\(?:u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\}|x([\da-fA-F]{2})|([\s\S]))/g;
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", v: "\v", 0: "\0", "\n": "" };
const WORDS = new Map<string, unknown>([
  ["true", true],
  ["false", false],
  ["null", null],
]);
const DEEPEST = 8;

function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, four?: string, braced?: string, two?: string, letter = "") => {
    const code = four ?? braced ?? two;
    return code ? String.fromCodePoint(Number.parseInt(code, 16)) : (ESCAPED[letter] ?? letter);
  });
}

function tokenOf(text: string): Token {
  const isRaw = text.startsWith("String.raw`");
  if (!isRaw && !/^["'`]/.test(text)) return { text };
  const body = text.slice(isRaw ? "String.raw`".length : 1, -1);
  if (text.endsWith("`") && body.replace(ESCAPE, " ").includes("${")) return { text: '"', source: body };
  return { text: '"', value: isRaw ? body : unescaped(body), source: body };
}

export function tokensOf(script: string): Token[] {
  return (script.match(TOKEN) ?? []).filter((text) => !/^\/[/*]/.test(text)).map(tokenOf);
}

/** The literal that starts at a token. `constants` holds the values of the names that may stand for one. */
export function literalAt(
  tokens: Token[],
  at: number,
  constants: Map<string, unknown>,
  depth = 0,
): Literal | undefined {
  const { text = "", value: string } = tokens[at] ?? {};
  if (text !== "{" && text !== "[") {
    const number = /^\d[\d_]*$/.test(text) ? Number(text.replaceAll("_", "")) : undefined;
    const value = string ?? number ?? (WORDS.has(text) ? WORDS : constants).get(text);
    return value === undefined ? undefined : { value, end: at + 1 };
  }
  const close = text === "{" ? "}" : "]";
  const entries: [string, unknown][] = [];
  let next = at + 1;
  while (tokens[next]?.text !== close) {
    const key = tokens[next]?.value ?? tokens[next]?.text ?? "";
    const from = text === "{" && tokens[next + 1]?.text === ":" ? next + 2 : next;
    const entry = depth < DEEPEST ? literalAt(tokens, from, constants, depth + 1) : undefined;
    const after = entry && tokens[entry.end]?.text;
    if (!entry || (after !== "," && after !== close)) return undefined;
    entries.push([key, entry.value]);
    next = entry.end + (after === "," ? 1 : 0);
  }
  return { value: text === "{" ? Object.fromEntries(entries) : entries.map(([, value]) => value), end: next + 1 };
}
