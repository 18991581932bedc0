// What a name says of its value.

/** `password`: any word may be the secret. `secret`: so may any but a variable's name. `maybe`: only an odd one. */
export type Secrecy = "password" | "secret" | "maybe";

const PASSWORD =
  /(?:passw(?:or)?d|passwort|pass_?phrase|secret|(?:^|_)(?:pass|pw|psk)|[a-z]_?pwd|^pwd|(?:db|store|key|require|ssh)pass|密码|パスワード|пароль)$/;
const SECRET =
  /(?:token|credentials?|mnemonic|authorization|_(?:auth|pat|salt|pepper|dsn)|(?:api|access|account|app|auth|client|encryption|licen[sc]e|master|private|secret|shared|signing|subscription)_?key)$/;
const MAYBE =
  /(?:^|_)(?:keys?|auth|salt|sig|signature|pin|cookie|session|sessionid|creds|secrets|tokens|passwords|webhook)$/;
/** These keys order, find or name something. */
const PLAIN_KEY =
  /(?:^|_)(?:by|cache|foreign|group|has|hash|hot|id|idempotency|index|lookup|map|meta|object|partition|press|primary|pub|public|query|range|routing|row|s3|sort|storage|translation|unique)_key$/;
/** What may follow the telling word: `SECRET_KEY_BASE`, `DB_PASSWORD_PROD`, `token2`. */
const SUFFIX =
  /(?:_(?:base|data|value|hash|b64|base64|hex|plain|old|new|prod|production|staging|dev|live|confirm(?:ation)?)|_?\d{1,3})$/;
const SHELL_FOLDER = /^(?:OLD)?PWD$/;

/** The end of a name, in lower case and with `_` between its words. */
export function wordsOf(name: string): string {
  return name
    .slice(-60)
    .replace(/(?<=[a-z\d])(?=[A-Z])|[.-]/g, "_")
    .toLowerCase();
}

export function secrecyOf(name: string): Secrecy | undefined {
  if (SHELL_FOLDER.test(name)) return undefined;
  const words = wordsOf(name).replace(SUFFIX, "");
  if (PASSWORD.test(words)) return "password";
  // In code, `rowKey` and the like are far more often plain than secret.
  if (
    SECRET.test(words) ||
    (/\w[_.-](?:key|KEY)/.test(name.slice(-20)) && /_key$/.test(words) && !PLAIN_KEY.test(words))
  )
    return "secret";
  return MAYBE.test(words) ? "maybe" : undefined;
}
