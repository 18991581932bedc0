// Where a value ends, and whether it reads as a secret or as code.
import { type Secrecy, wordsOf } from "./names.ts";
import { matchAt, nextPlace, type Range } from "./range.ts";

/** A value is judged by its start alone, so that the work stays linear. */
const SAMPLE = /[^\r\n]{0,160}/y;
/** A quote before a space or a comma ends the string that the name is in. */
const OPENING_QUOTE = /[br@]?("""|'''|["'`](?![\s"'`]|[),;+\]}](?:[\s"')\]}]|$)))/y;
const CLOSING: Record<string, RegExp> = {
  '"': /"(?=[\s,;:)\]}/>"'&|.]|$)|[\r\n]/g,
  "'": /'(?=[\s,;:)\]}/>"'&|.]|$)|[\r\n]/g,
  "`": /[`\r\n]/g,
  '"""': /"""/g,
  "'''": /'''/g,
};
const END_OF_STRING = String.raw`["'\`](?=[\s,;)\]}"']|$)|<\/`;
const END_OF_LINE = new RegExp(String.raw`[\r\n]|${END_OF_STRING}`, "g");
const END_OF_WORD = new RegExp(String.raw`\s|${END_OF_STRING}|[&;,][\w .-]{1,30}=|[;,)}\]]{1,3}(?=[\s"']|$)`, "g");

/** It stands for a value that is kept elsewhere. */
const REFERENCE =
  /^(?:\$[{(]|\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d)(?![^\s"'`,;)])|\{\{|\{\w*\}(?!\w)|%[sdvq](?!\w)|%\(|%\w+%|<[\w -]+>|\.\.\.|\[masked])/;
const SETTING = /^(?:\d{1,5}|true|false|null)(?![^\s"',;)}])/i;
const KEYWORD =
  /^(?:true|false|yes|no|null|nil|none|undefined|await|new|async|function|func|lambda|typeof|not|if|string|str|number|int|bool|boolean|bytes|any|unknown|void|text|varchar|secretstr|secretstring|buffer|required|optional|read|write)(?![^\s"',;)}\]|=?[(<])/i;
const EXPRESSION = /^(?:[[(]|\{(?!\w+\}\w)|[&*!]?[A-Za-z_][\w.:?]*[([<]|[-+*/|&?=>!]{1,3}(?:\s|$)|--|["'`])/;
const PROPERTY = /^[&*]?[A-Za-z_]+(?:\??\.[A-Za-z_][A-Za-z_]*)+(?![^\s"',;)}\]!])/;
const VARIABLE = /^[&*]?([A-Za-z_]+)(?![^\s"',;)}\]])(.{0,4})/;

/** How far a value without quotes goes. */
export type Extent = "word" | "line";

export function sampleAt(text: string, at: number): string {
  return matchAt(SAMPLE, text, at)?.[0] ?? "";
}

export function quoteAt(text: string, at: number): { mark: string; start: number } | undefined {
  const opening = matchAt(OPENING_QUOTE, text, at);
  return opening ? { mark: opening[1] as string, start: at + opening[0].length } : undefined;
}

/** A quoted value without its quotes, which a text that was cut may not close. Any other is a word, or the line's rest. */
export function valueAt(text: string, at: number, extent: Extent): Range {
  const quote = quoteAt(text, at);
  if (quote) return [quote.start, nextPlace(CLOSING[quote.mark] as RegExp, text, quote.start)];
  return [at, nextPlace(extent === "line" ? END_OF_LINE : END_OF_WORD, text, at)];
}

export function isReference(sample: string): boolean {
  return REFERENCE.test(sample);
}

/** Small numbers and switches. */
export function isSetting(sample: string): boolean {
  return SETTING.test(sample);
}

/** Whether the first word has a digit or a sign among its letters, or is longer than words are. */
export function isUnlikeAWord(sample: string, least = 4): boolean {
  const word = /^[^\s"'`,;()]*/.exec(sample)?.[0] ?? "";
  return word.length >= least && (/[\d!@#%^]/.test(word) || word.length > 60);
}

/** Unquoted, code has the shape of a setting: `token: string`, `password = args.password`, `secret = load()`. */
export function readsAsCode(sample: string, name: string, secrecy: Secrecy, isSpaced: boolean): boolean {
  if (KEYWORD.test(sample) || EXPRESSION.test(sample)) return true;
  const own = wordsOf(name).split("_").at(-1) as string;
  const property = PROPERTY.exec(sample)?.[0];
  if (property)
    return /[A-Z_]/.test(property) || property.includes(own) || /^[,;)]/.test(sample.slice(property.length));
  const [, variable = "", after = ""] = VARIABLE.exec(sample) ?? [];
  if (!variable) return false;
  if (isSpaced ? /^(?:[,;)]| [|&?+={])/.test(after) : /^(?:,\s|,$|\))/.test(after)) return true;
  if (name === name.toUpperCase()) return false;
  return wordsOf(name).endsWith(wordsOf(variable)) || (secrecy !== "password" && wordsOf(variable).endsWith(`_${own}`));
}
