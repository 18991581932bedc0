const MASK = "[masked]";

/** The end of a name whose value is a secret. `max_tokens` and `tokenizer` are not. */
const SECRET_NAME =
  "(?:secret|token|passw(?:or)?d|passphrase|_pass|_pwd|credentials?|(?:api|access|account|auth|client|encryption|license|master|private|secret|signing)[_-]?key(?:[_-]?(?:base|data))?)";

/** What issuers put before their keys. */
const KEY_PREFIX =
  "(?:sk-|[spr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_|pypi-|dop_v1_|shp(?:at|ss)_|AIza|ya29\\.|SG\\.|GOCSPX-|fgk?_)";

/** A line may begin after an escaped newline too: tool arguments and many results are JSON text. */
const WORD_START = String.raw`(?<=^|[^\w-]|\\[nrt])`;
const LINE_START = String.raw`(?:^|\\n|["']|\.env[\w.]{0,20}:)[ \t+-]{0,8}(?:\d{1,6}(?:[\t→:|]|\\t) ?)?`;
const QUOTED = String.raw`\\?"[^"\n]{1,4096}?\\?"|'[^'\n]{1,4096}'`;
const BARE = String.raw`(?:[^\s"'\\]|\\(?![nrt"]))`;

/** Each rule keeps its first group and masks the rest of its match. */
const RULES = [
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)(?:[\w+/=\s\\:,.→]|-(?!----))+/g,
  new RegExp(String.raw`()${WORD_START}${KEY_PREFIX}(?=[\w.-]{0,80}[\dA-Z])[\w-][\w.-]{14,}[\w-]`, "g"),
  new RegExp(String.raw`()${WORD_START}(?:A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8,}\.[\w-]*\.[\w.-]{8,})`, "g"),
  /(:\/\/[^\s:/@"']{0,100}:)[^\s/"']{1,200}(?=@)/g,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  /(authorization\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?(?:bearer|basic|token) )[\w.~+/=-]{4,}/gi,
  /(\bbearer )(?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{12,}/gi,
  /((?:set-)?cookie: )[\w-]{1,100}=[^\n"'\\]+/gi,
  /(\bcurl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"'\\]+/g,
  new RegExp(`(--(?:[a-z]{1,20}-)?${SECRET_NAME}[= ])(?![-$<])(?:${QUOTED}|${BARE}{4,})`, "g"),
  // A line of a .env file or of `env`, whatever its name. Numbers and switches are settings, and stay.
  new RegExp(
    String.raw`(${LINE_START}(?:export )?[A-Z][A-Z\d_]{1,80}=)(?![=$]|(?:\d{1,5}|true|false)(?![^\s\\"']))(?:${QUOTED}|${BARE}+)`,
    "gm",
  ),
  new RegExp(String.raw`(${SECRET_NAME}\\?["']?[ \t]{0,4}(?::=|=>|[:=])[ \t]{0,4})(?:${QUOTED})`, "gi"),
  // Unquoted, code has the same shape (`token: string`, `token = next()`), so the value must not read as code.
  new RegExp(
    String.raw`(${SECRET_NAME}(?:=|[ \t]{0,4}[:=][ \t]{1,4}(?=[^\s(]{0,60}[\d!@#%^])))(?![=$<{[(]|[\w.]{1,80}\()(?:(?![&,;)])${BARE}){4,}`,
    "gi",
  ),
  new RegExp(String.raw`(${LINE_START}[\w.-]{0,40}(?:password|secret): )(?!str(?:ing)?\b)[\w-]{6,}(?=$|\\n)`, "gim"),
  /(\b(?:password|passphrase|token|secret|key) is:? )(?=\S{0,60}\d)[^\s"'\\]{6,}/gi,
];

/** Hides keys, tokens, passwords and the values of .env lines. It goes by shape, so a secret without one passes. */
export function maskSecrets(text: string): string {
  return RULES.reduce((masked, rule) => masked.replace(rule, `$1${MASK}`), text);
}
