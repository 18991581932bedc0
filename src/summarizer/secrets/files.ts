// Which files and commands hold secrets, whatever their values are called.
import { asString, strings } from "../../base/json.ts";
import { fieldsOf } from "../../base/text.ts";
import { indentBefore, linesBelow } from "./assignments.ts";
import { matchAt, nextPlace, type Range } from "./range.ts";

const STEM = String.raw`[\w.*-]{0,60}`;
const FILE_NAMES = [
  String.raw`\.env(?:rc|[.*_-]${STEM})?|(?!process\.|import\.|c\.|os\.)${STEM}\.env|\.dev\.vars${STEM}|\.flaskenv`,
  String.raw`[._]netrc|\.pgpass|pgpass\.conf|\.my\.cnf|\.npmrc|\.yarnrc(?:\.yml)?|\.pypirc|\.htpasswd|\.authinfo|\.s3cfg|\.boto`,
  String.raw`\.git-credentials|\.vault-token|\.dockercfg|\.docker\/config\.json|\.kube\/config|${STEM}kubeconfig(?:\.ya?ml)?`,
  String.raw`gh\/hosts\.yml|rclone\.conf|auth\.json|service[_-]?account${STEM}\.json|id_(?:rsa|dsa|ecdsa|ed25519)`,
  String.raw`${STEM}\.(?:pem|key|ppk|tfvars(?:\.json)?|tfstate|secrets?|token|password)`,
  String.raw`${STEM}(?:credential|secret|password)s?(?:[._-]\w{1,20})?\.(?:json|ya?ml|toml|ini|txt|xml|csv|properties|conf)`,
  String.raw`(?<=^|\/|cat )\.?credentials|(?<=\/)secrets\/[\w-]{1,60}|(?<=\/proc\/\w{1,9}\/)environ`,
];
const FILE = String.raw`(?<![\w.*-])(?:${FILE_NAMES.join("|")})(?![\w.*/(-])`;
const NAMES_FILE = new RegExp(FILE, "im");

const COMMANDS = [
  String.raw`(?<![\w./$-])(?:env(?: -0)?|set|export(?: -p)?|declare -[px])(?= {0,9}(?:$|[|;&>)"']))|\bprintenv\b|\b(?:gci|dir|ls|Get-ChildItem) env:`,
  String.raw`\becho "?\$\{?\w{0,60}(?:KEY|TOKEN|SECRET|PASS)`,
  String.raw`\bkubectl .{0,80}(?:get secrets?|config view)\b|\b(?:heroku|compose) config\b|\bterraform output\b`,
  String.raw`\b(?:auth token|print-access-token|get-secret-value|get-login-password|get-parameters?|secrets versions access)\b`,
  String.raw`\b(?:vault (?:kv get|read)|op read|pass show|security find-\w{1,9}-password)\b`,
];
const PRINTS_SECRETS = new RegExp(COMMANDS.join("|"), "m");

/** The arguments that say what a call works on. The text that it writes may mention any file. */
const PLACE_FIELD = /(?:path|file|filename|glob|include|uri)s?$/i;
const COMMAND_FIELD = /^(?:command|cmd|script|code|input|chars)$/i;
/** A here-document's text, or a patch, whose files `secretSections` finds. */
const BODY = /<<-? ?["']?(\w{1,40})["']?[^\n]{0,300}\n|\*\*\* Begin Patch/g;

function withoutBodies(command: string): string {
  const kept: string[] = [];
  let at = 0;
  for (let body = matchAt(BODY, command, 0); body; body = matchAt(BODY, command, at)) {
    const start = body.index + body[0].length;
    kept.push(command.slice(at, start));
    const end = command.indexOf(body[1] ? `\n${body[1]}` : "*** End Patch", start);
    at = end < 0 ? command.length : end;
  }
  return kept.join("") + command.slice(at);
}

function textsOf(value: unknown): string[] {
  return strings([value].flat().map((each) => (each instanceof Object && "path" in each ? asString(each.path) : each)));
}

/** Whether a call with these arguments names a file of secrets, or prints the environment or a stored secret. */
export function showsSecrets(input: string): boolean {
  return Object.entries(fieldsOf(input) ?? { input }).some(([field, value]) => {
    if (PLACE_FIELD.test(field)) return textsOf(value).some((path) => NAMES_FILE.test(path.replaceAll("\\", "/")));
    const command = COMMAND_FIELD.test(field) ? withoutBodies(strings(value).join(" ")) : "";
    return NAMES_FILE.test(command) || PRINTS_SECRETS.test(command);
  });
}

/** The line that starts a file in a diff, a patch, or the output of `head`. */
const HEADING = /^(?:\+\+\+ |\*\*\* (?:Add|Update) File: |==> )([^\n]{1,300})|(?<=: ?")\+\+\+ ([^\n]{1,300})/gm;
const NEXT_HEADING = /^(?:diff --git |--- |\+\+\+ |\*\*\* (?:Add|Update|Delete|End) |==> )/gm;
/** A line that `grep` found in a file. */
const FOUND_LINE = /(?:^|(?<=: ?"))([\w./~-]{1,200})(?::\d{1,9}:|:(?! )|-\d{1,9}-)/gm;
const LINE_END = /\n/g;
/** A first line that introduces a file's text, as a person or a client writes one. */
const INTRODUCTION = /^[^\n]{0,300}:[ \t]*\r?\n/;
const SECRET_DATA = /\b(?:data|stringData):(?=\r?\n)/g;

/** The parts of a text that it marks as coming from a file of secrets. */
export function* secretSections(text: string): Generator<Range> {
  const introduction = INTRODUCTION.exec(text)?.[0];
  if (introduction && NAMES_FILE.test(introduction)) yield [introduction.length, text.length];
  for (const [opening, ending] of [
    [HEADING, NEXT_HEADING],
    [FOUND_LINE, LINE_END],
  ] as const) {
    for (let at = 0, match = matchAt(opening, text, 0); match; match = matchAt(opening, text, at)) {
      const start = match.index + match[0].length;
      at = NAMES_FILE.test(match[1] ?? match[2] ?? "") ? nextPlace(ending, text, start) : start;
      if (at > start) yield [start, at];
    }
  }
  if (!/\bkind: Secret\b/.test(text)) return;
  for (let at = 0, match = matchAt(SECRET_DATA, text, 0); match; match = matchAt(SECRET_DATA, text, at)) {
    const start = match.index + match[0].length;
    at = start;
    for (const [, end] of linesBelow(text, start, indentBefore(text, match.index))) at = end;
    yield [start, at];
  }
}
