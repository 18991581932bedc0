// Secrets that show by their own shape, or by the syntax around them.
import { secrecyOf } from "./names.ts";
import { afterFirstGroup, matchAt, type Range } from "./range.ts";
import { isReference, isUnlikeAWord, quoteAt, readsAsCode, sampleAt, valueAt } from "./values.ts";

/** What issuers put before their keys. Unlike secretlint's rules, these also find a key that was cut or is of a new length. */
const KEY_PREFIX = String.raw`(?:sk-|[spr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_(?!config|package|lifecycle)|pypi-|dop_v1_|shp(?:at|ss)_|AIza|ya29\.|SG\.|GOCSPX-|fgk?_|key-(?=[\da-f]{32})|AGE-SECRET-KEY-)`;

/** Each rule keeps its first group, and the rest of its match is the secret. */
const RULES = [
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)[\w+/=\s\\:,.→-]*?(?=-----|[^\w+/=\s\\:,.→-]|$)/g,
  new RegExp(String.raw`()(?<![\w-])${KEY_PREFIX}(?=[\w.-]{0,60}[\dA-Z]|[\w.-]{61})[\w-][\w.-]{14}[\w.-]*[\w-]`, "g"),
  /()(?<![\w-])(?:A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8}[\w-]*\.[\w-]*\.[\w.-]{8}[\w.-]*)/g,
  /(:\/\/[^\s:/"']*:)(?!\$\{|\d{1,5}[/?])(?:[^\s/"']+|[^\s"'@]{1,80})(?=@)/g,
  /(\w:)[^\s:"']{1,200}(?=@(?:tcp|unix)\()/g,
  /(:\/\/)[\da-f]{32,64}(?=@)/g,
  /((?:jdbc:oracle:\w{3,4}:|\bsqlplus )\w{1,60}\/)[^\s@"']+/g,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]+/g,
  /(authorization["']?[ \t]*[:=][ \t]*["']?(?:bearer|basic|token) )[\w.~+/=-]{4}[\w.~+/=-]*/gi,
  /(\bbearer )(?=[\w.~+/-]{0,60}\d|[\w.~+/-]{61})[\w.~+/=-]{12}[\w.~+/=-]*/gi,
  /((?:set-)?cookie: )[\w-]+=[^\n"'\\]+/gi,
  /(\bcurl (?:(?!\bcurl )[^\n])*?(?:-u|--user) ["']?[^\s:]+:)[^\s"'\\]+/g,
  // A line of .pgpass.
  /((?:^|[\t→"'])(?:\*|[a-z][\w.-]{0,80}|[\d.]{7,15}):(?:\d{4,5}|\*):[a-z*][\w-]{0,60}:[\w.*-]{1,60}:)[^\s"']+/gim,
];

/** After each of these comes a secret. */
const LEADS = [
  String.raw`\b(?:mysql\w{0,9}|mariadb)\b[^\n|;]{0,200}? -p(?=\S)`,
  String.raw`\b(?:sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az|oc|cf|registry) login)\b[^\n|;]{0,200}? -p ?`,
  String.raw`\b(?:redis-cli\b[^\n|;]{0,200}? -a|(?:sqlcmd|zip|unzip)\b[^\n|;]{0,200}? -P|ldap\w{1,9}\b[^\n|;]{0,200}? -w) `,
  String.raw`\bhtpasswd -\w{0,4}b\w{0,4} \S{1,200} \S{1,60} |\bsecret set \w{1,80} (?:-b|--body) | pass:(?=\w)`,
  String.raw`\b(?:echo|printf) (?:-n )?(?=[^\n|]{1,200}\|[^\n|]{0,200}(?:--password-stdin|sudo -S|chpasswd|secret (?:put|set)|--with-token))`,
  String.raw`\b(?:IDENTIFIED (?:WITH \w{1,40} )?BY|identified by|PASSWORD|with password|ConvertTo-SecureString) (?=["'])`,
  String.raw`\b(?:login|machine) \S{1,200}[ \t]{1,40}password[ \t]{1,40}|\bmasterauth `,
  String.raw`\b(?:set|with)(?:Password|Secret|ApiKey)\((?=["'])|(?:\bauth ?= ?|[Bb]asic_?[Aa]uth)\(["'][^\n"']{1,80}["'], ?(?=["'])`,
];
const LEAD = new RegExp(LEADS.join("|"), "g");

const NAME = String.raw`([\w.:/-]{1,80})`;
/** After each of these comes a value, which is secret if the name in the group says so. */
const NAMED = [
  // Flags, and commands that set a variable.
  String.raw`(?<![\w-])(--[\w-]{1,60}|-[a-z]{0,9}pass(?:word)?)(?: {1,9}(?![-<|])|["'], ?(?=["'][^-]))`,
  String.raw`\b(?:ENV|setenv|setx|set -g?x|(?:config|configure) set|config(?: --global)?|#define) ${NAME} {1,40}(?![-=])`,
  // A line of two words, as in .netrc, redis.conf and tables.
  String.raw`(?:^|\d[\t→]|": ?")[ \t]{0,40}${NAME}[ \t]{1,60}(?=[^\s=:({]{4}[^\s(]{0,200}(?:\r?$|"[,}]))(?![A-Z]?[a-z]{2,7}\r?$|\*|\[])`,
  String.raw`\| {1,9}\`?${NAME}\`? {1,60}\| {1,9}(?=[^\s|]{8,200} {1,60}\|\r?$)`,
  // XML, a call that takes a name and a value, and a name and a value in fields of their own.
  String.raw`<${NAME}(?: [^<>\n]{0,200})?>(?:<!\[CDATA\[)?(?=[^\s<][^<\n]{0,300}<\/|[^<\s]{300})`,
  String.raw`\( ?["']${NAME}["'], ?(?=["'])`,
  String.raw`\b(?:name|key|Name|Key)["']?(?:>|[:=] ?["']?)${NAME}(?:["'],?|<\/\w{3,4}>)?[\s\d→+]{0,60}(?:["']?\w{0,9}[vV]alue["']?[:=] ?|<(?:value|string)>|(?<=["'])>(?=[^\s<]))`,
  String.raw`\bvariable "${NAME}" \{[^{}]{0,300}?\bdefault {1,20}= `,
].map((source) => new RegExp(source, "gm"));

/** In a sentence, only an odd or a quoted word is taken for the secret, and the word that ends one about a password. */
const SENTENCE = /\b(password|passphrase|token|secret|key)(?: (?:for|to|of) [\w .@-]{1,40}?)? (?:is:?|was|to) /gi;
const LAST_WORD = /^[a-z]{8,60}(?<!ed|ing|ble|ect|ent|ory|ary|al|ive|lid|ly|text|here|thing|own)(?:[.,]?(?:$|")|[.,] )/;

const RUN = /(?<![\w+/-])[\w+/-]{24}[\w+/-]*/g;
/** In a random token, at least this share of the characters differs in kind from the next, the starts of words aside. */
const RANDOM_SHARE = 0.4;

function isRandom(run: string): boolean {
  const kinds = run
    .slice(0, 200)
    .replace(/[a-z]/g, "a")
    .replace(/[A-Z]/g, "A")
    .replace(/\d/g, "1")
    .replace(/[^aA1]/g, "");
  const changes = kinds.match(/a(?=[A1])|A(?=1|a(?!a))|1(?=[aA])/g)?.length ?? 0;
  return /a/.test(kinds) && /A/.test(kinds) && /1/.test(kinds) && changes >= kinds.length * RANDOM_SHARE;
}

/** The value after each match of `lead` that `isSecret` accepts. */
function* valuesAfter(
  text: string,
  lead: RegExp,
  isSecret: (name: string, sample: string, isQuoted: boolean) => boolean,
): Generator<Range> {
  for (let at = 0, match = matchAt(lead, text, 0); match; match = matchAt(lead, text, at)) {
    at = match.index + match[0].length;
    const quote = quoteAt(text, at);
    const sample = sampleAt(text, quote?.start ?? at);
    if (isReference(sample) || !isSecret(match[1] ?? "", sample, !!quote)) continue;
    const range = valueAt(text, at, match[0].endsWith(">") ? "line" : "word");
    yield range;
    at = range[1];
  }
}

function isNamedSecret(name: string, sample: string, isQuoted: boolean): boolean {
  const secrecy = secrecyOf(name);
  if (!secrecy || (!isQuoted && readsAsCode(sample.replace(/<\/.*/, ""), name, secrecy, false))) return false;
  return secrecy !== "maybe" || isUnlikeAWord(sample, 16);
}

function isSaidSecret(name: string, sample: string, isQuoted: boolean): boolean {
  return isUnlikeAWord(sample, 6) || (/^pass/i.test(name) && (isQuoted || LAST_WORD.test(sample)));
}

export function* shapedSecrets(text: string): Generator<Range> {
  for (const rule of RULES) yield* afterFirstGroup(text, rule);
  yield* valuesAfter(text, LEAD, () => true);
  for (const lead of NAMED) yield* valuesAfter(text, lead, isNamedSecret);
  yield* valuesAfter(text, SENTENCE, isSaidSecret);
  for (const range of afterFirstGroup(text, RUN)) if (isRandom(text.slice(...range))) yield range;
}
