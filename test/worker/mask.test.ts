import { expect, it } from "vitest";
import { maskSecrets } from "../../src/summarizer/mask.ts";

const SECRET = "q7Xw2Lp9Zr4Tn8Vb3Km6";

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

it.each([
  "function login(token: string, password: string) {}",
  "const token = await readToken();",
  "max_tokens: 4096, task-management-and-planning-2024",
  "commit 3fa9c1e0d2b44c7e9a1f5d6b8c0e2a4f6b8d0c1e",
  "https://example.com:8080/path",
  "Ключ лежит в файле, 密码在文件里",
])("leaves %j alone", (text) => {
  expect(maskSecrets(text)).toBe(text);
});

it.each(["A", "A=", "sk-", "token=", 'token: "', "curl ", "://a:", "eyJa", " "])("gets through 1 MB of %j", (unit) => {
  expect(maskSecrets(`${unit.repeat(1_000_000 / unit.length)}\n\nThe end.`)).toMatch(/The end\.$/);
});
