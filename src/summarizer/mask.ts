// A secret may be of any length, so no rule bounds one. V8 keeps a stack entry for each turn of `(?:a|b)+` and of
// `a{4,}`, and throws after a few million: repeat with `*` or `+` on a plain class, or else with `run`.
const MASK = "[masked]";

/** The whole run of `unit`, if it has at least `least`. It needs no stack, provided that `unit` has no `|`. */
function run(unit: string, least: number): string {
  return `(?:${unit}){${least}}(?:${unit})*?(?!${unit})`;
}

/** Tells a secret from a word: it soon has one of `signs`, or goes on for longer than words do. */
function unlikeAWord(unit: string, signs: string): string {
  return `(?=${unit}{0,60}${signs}|${unit}{61})`;
}

/** The end of a name whose value is a secret. `max_tokens` and `tokenizer` are not. */
const SECRET_NAME =
  "(?:secret|token|passw(?:or)?d|passphrase|_pass|_pwd|credentials?|(?:api|access|account|auth|client|encryption|license|master|private|secret|signing)[_-]?key(?:[_-]?(?:base|data))?)";

/** What issuers put before their keys. */
const KEY_PREFIX =
  "(?:sk-|[spr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_|pypi-|dop_v1_|shp(?:at|ss)_|AIza|ya29\\.|SG\\.|GOCSPX-|fgk?_)";

/** A line may begin after an escaped newline too, as tool arguments and many results are JSON text, or after a ledger's tag. */
const WORD_START = String.raw`(?<=^|[^\w-]|\\[nrt])`;
const INDENT = run(String.raw`[ \t+-]`, 0);
const LINE_START = String.raw`(?:^|\\n|["']|\d>|\.env[\w.]{0,20}:)${INDENT}(?:\d{1,9}(?:[\t→:|]|\\t)${INDENT})?`;
/** A text that was cut may lack the closing quote. */
const UNCLOSED = String.raw`\\?["'](?![\s"'),;+])${run(String.raw`(?!\\n).`, 1)}`;
const QUOTED = String.raw`\\?"[^"\n]+"|'[^'\n]+'|${UNCLOSED}`;
const BARE = String.raw`(?!\\[nrt"])[^\s"']`;

/** Each rule keeps its first group and masks the rest of its match. */
const RULES = [
  new RegExp(
    `(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)${run(String.raw`(?!-----)[\w+/=\s\\:,.→-]`, 1)}`,
    "g",
  ),
  new RegExp(
    String.raw`()${WORD_START}${KEY_PREFIX}${unlikeAWord(String.raw`[\w.-]`, String.raw`[\dA-Z]`)}[\w-][\w.-]{14}[\w.-]*[\w-]`,
    "g",
  ),
  new RegExp(String.raw`()${WORD_START}(?:A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8}[\w-]*\.[\w-]*\.[\w.-]{8}[\w.-]*)`, "g"),
  /(:\/\/[^\s:/@"']*:)[^\s/"']+(?=@)/g,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  /(authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:bearer|basic|token) )[\w.~+/=-]{4}[\w.~+/=-]*/gi,
  new RegExp(
    String.raw`(\bbearer )${unlikeAWord(String.raw`[\w.~+/-]`, String.raw`\d`)}${run(String.raw`[\w.~+/=-]`, 12)}`,
    "gi",
  ),
  /((?:set-)?cookie: )[\w-]+=[^\n"'\\]+/gi,
  /(\bcurl (?:(?!\bcurl )[^\n])*?(?:-u|--user) ["']?[^\s:]+:)[^\s"'\\]+/g,
  new RegExp(`(--(?:[a-z]{1,20}-)?${SECRET_NAME}[= ])(?![-$<])(?:${QUOTED}|${run(BARE, 4)})`, "g"),
  // A line of a .env file or of `env`, whatever its name. Numbers and switches are settings, and stay.
  new RegExp(
    String.raw`(${LINE_START}(?:export )?[A-Z][A-Z\d_]+=)(?![=$]|(?:\d{1,5}|true|false)(?![^\s\\"']))(?:${QUOTED}|${run(BARE, 1)})`,
    "gm",
  ),
  new RegExp(String.raw`(${SECRET_NAME}\\?["']?[ \t]*(?::=|=>|[:=])[ \t]*)(?:${QUOTED})`, "gi"),
  // Unquoted, code has the same shape (`token: string`, `token = next()`), so the value must not read as code.
  new RegExp(
    String.raw`(${SECRET_NAME}(?:=|[ \t]*[:=][ \t]+${unlikeAWord(String.raw`[^\s(]`, String.raw`[\d!@#%^]`)}))(?![=$<{[(]|[\w.]{1,80}\()${run(`(?![&,;)])${BARE}`, 4)}`,
    "gi",
  ),
  new RegExp(String.raw`(${LINE_START}[\w.-]*(?:password|secret): )(?!str(?:ing)?\b)[\w-]{6}[\w-]*(?=$|\\n|</)`, "gim"),
  new RegExp(
    String.raw`(\b(?:password|passphrase|token|secret|key) is:? )${unlikeAWord(String.raw`\S`, String.raw`\d`)}${run(String.raw`[^\s"'\\]`, 6)}`,
    "gi",
  ),
];

/** Hides keys, tokens, passwords and the values of .env lines. It goes by shape, so a secret without one passes. */
export function maskSecrets(text: string): string {
  return RULES.reduce((masked, rule) => masked.replace(rule, `$1${MASK}`), text);
}
