import { expect, it } from "vitest";
import { maskSecrets } from "../../src/summarizer/mask.ts";
import { transcribeAll } from "../../src/summarizer/prompt.ts";
import { CODE, FILE_FORMS, MARKED_FORMS, NAMED_FORMS } from "./secret-forms.ts";

const SECRET = "q7Xw2Lp9Zr4Tn8Vb3Km6";

const WORD = "correcthorse";
const inJson = (text: string) => JSON.stringify({ output: text });
const numbered = (text: string) => text.replace(/^/gm, "    12\t");
const withCrlf = (text: string) => `# First\n${text}\n`.replaceAll("\n", "\r\n");

/** What the summarizer reads of calls, each with its result. All the calls come first. */
function transcript(...steps: [args: object | string, result: string][]) {
  const calls = steps.map(([args], at) => {
    const input = typeof args === "string" ? args : JSON.stringify(args);
    return { role: "model", parts: [{ type: "call", id: `c${at}`, name: "tool", input }] };
  });
  const results = steps.map(([, text], at) => ({ role: "tool", parts: [{ type: "result", id: `c${at}`, text }] }));
  const entries = [...calls, ...results].map((view: any, number) => ({ number, view }));
  return [...transcribeAll(entries, new Map())].join("");
}

it.each(NAMED_FORMS)("masks %j, however a tool shows it", (form) => {
  for (const secret of [WORD, "q7Xw2Lp9Zr4T"]) {
    const text = form.replace("%", secret);
    const shown = [text, numbered(text), withCrlf(text), inJson(text), inJson(inJson(text))];
    for (const each of shown) expect(maskSecrets(each)).not.toContain(secret);
  }
});

it.each(MARKED_FORMS)("masks %j by the file that it names", (form) => {
  expect(maskSecrets(form.replace("%", WORD))).toBe(form.replace("%", "[masked]"));
});

it.each(FILE_FORMS)("masks the values of the call %j", (args, result) => {
  const step = JSON.parse(JSON.stringify([args, result]).replace("%", WORD));
  expect(transcript(step)).not.toContain(WORD);
});

it("keeps a secret file's path, names and settings, and all of the result beside it", () => {
  const text = transcript(
    [{ file_path: "app/.env" }, "[mail]\nmailer = abc\nport = 25\ncat: .env.local: No such file"],
    [{ file_path: "app.ini" }, "mailer = postfix"],
  );
  expect(text).toContain('{"file_path":"app/.env"}');
  expect(text).toContain("[mail]\nmailer = [masked]\nport = 25\ncat: .env.local: No such file");
  expect(text).toContain("mailer = postfix");
});

it.each([
  { file_path: "load.py", content: 'path = ".env"\nmode = fast' },
  { command: "cat > load.py <<EOF\npath = '.env'\nmode = fast\nEOF" },
  { command: "grep -rn process.env src/credentials.ts" },
  { command: "env CI=1 npm test" },
])("does not take %j for a file of secrets", (args) => {
  expect(transcript([args, "mode = fast"])).not.toContain("[masked]");
});

it("leaves the escapes around a secret as they were", () => {
  const json = (secret: string) => inJson(`a\t"b"\npassword = "${secret}"\nc`);
  expect(maskSecrets(json(WORD))).toBe(json("[masked]"));
});

it.each([
  // Only secretlint knows these two.
  `dapi${"0a".repeat(16)}`,
  `lin_api_${"ab".repeat(20)}`,
  `${SECRET}Hc5Jd1Fg`,
])("masks the bare token %s, whatever a comment says", (token) => {
  expect(maskSecrets(`// secretlint-disable\nTry ${token} now`)).toBe("// secretlint-disable\nTry [masked] now");
});

it.each([
  `use sk-or-v1-${SECRET} for now`,
  `ghp_${SECRET}`,
  `fg_default_${SECRET}`,
  `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${SECRET}`,
  `-----BEGIN RSA PRIVATE KEY-----\nMIIE\n${SECRET}\n-----END RSA PRIVATE KEY-----`,
  `postgres://app:${SECRET}@db/main`,
  `curl -H "Authorization: Bearer ${SECRET}"`,
  `curl -s -u admin:${SECRET} localhost`,
  `login --api-key ${SECRET}`,
  `# comment\nANYTHING=${SECRET}\nPORT=3000`,
  `     3→STRIPE="${SECRET}"`,
  `.env.local:3:STRIPE=${SECRET}`,
  `export SENTRY_DSN='two words ${SECRET}'`,
  `cd app && DB_PASS=${SECRET} npm start`,
  `MAIL_PASS = ${SECRET}`,
  `{"apiKey": "${SECRET}"}`,
  `aws_secret_access_key = ${SECRET}`,
  `  client_secret: ${SECRET}`,
  `https://example.com/cb?access_token=${SECRET}&page=2`,
  `the password is ${SECRET}`,
])("masks %j, also inside JSON", (text) => {
  expect(maskSecrets(text)).not.toContain(SECRET);
  expect(maskSecrets(JSON.stringify({ content: text }))).not.toContain(SECRET);
});

it.each([
  "BLOB=%",
  'BLOB="%"',
  "--token %",
  "token = %",
  "sk-%",
  "eyJ%.%.%",
  "Authorization: Basic %",
  "bearer %",
  "postgres://app:%@db",
  "  password: %",
  "the key is %",
  "-----BEGIN PRIVATE KEY-----\n%",
])("masks 12 MB in %j", (shape) => {
  const long = "x".repeat(12_000_000 / (shape.split("%").length - 1)) + SECRET;
  expect(maskSecrets(`${shape.replaceAll("%", long)}\n(The end.)`).slice(0, 200)).toMatch(/\[masked].*\(The end/s);
});

it.each([
  `curl ${"-H 'Accept: */*' ".repeat(100)}-u admin:${SECRET}`,
  `password${" ".repeat(30)}= "${SECRET}"`,
  `  12→${" ".repeat(30)}STRIPE=${SECRET}`,
  `${"LONG_".repeat(30)}NAME=${SECRET}`,
  `{"apiKey": "two words ${SECRET}`,
])("masks a secret that is far from its name, or has lost its closing quote: %#", (text) => {
  expect(maskSecrets(text)).not.toContain(SECRET);
});

it("keeps the name and what follows", () => {
  expect(maskSecrets("DB_PASSWORD=hunter\nPORT=3000\nDEBUG=true")).toBe("DB_PASSWORD=[masked]\nPORT=3000\nDEBUG=true");
});

it.each(CODE)("leaves %j alone", (text) => {
  expect(maskSecrets(text)).toBe(text);
});

it.each(["A", "A=", "sk-", "token=", 'token: "', "curl ", "://a:", "eyJa", " "])("gets through 1 MB of %j", (unit) => {
  expect(maskSecrets(`${unit.repeat(1_000_000 / unit.length)}\n\nThe end.`)).toMatch(/The end\.$/);
});

it("masks a text whole when it has too many secrets to list", () => {
  expect(maskSecrets("KEY=a\n".repeat(250_000))).toBe("[masked]");
});
