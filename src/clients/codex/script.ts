// What the text of a code mode script proves: which calls it makes, and how it prints their results.
import { isObject, type Json } from "../../base/json.ts";
import { literalAt, type Token, tokensOf } from "./script-tokens.ts";

export interface ScriptCall {
  name: string;
  /** Undefined where the script computes them. */
  args?: Json;
}

export interface Program {
  calls: ScriptCall[];
  strings: string[];
  /** If the script completes, each call was made once, with its literal arguments, and none has thrown. */
  isStraight: boolean;
  /** The same, but a call may have thrown. */
  isSettled: boolean;
  /**
   * `results`: it prints results only whole, and in the order of their calls. `result`: it prints its one call's result and
   * nothing else. `outputs`: it prints the `output` of each result by itself, in that order, and nothing else.
   */
  prints?: "results" | "result" | "outputs";
}

// These patterns match a script's outline: its tokens with a space after each, and CALL for each call of a tool.
const BRANCHES = /(?:^| )(?:if|for|while|do|switch|try|function|class|return|exit|=>|\?|&|\||\/) /;
const AWAITED = /await (?:CALL |Promise \. all(?:Settled)? \( \[ (?:CALL (?:, )?)+\] \) )(?!\. )/g;
/** A loop over the results of calls that were made before the loop began. */
const OVER_RESULTS = /for \( const [\w$]+ of await Promise \. all(?:Settled)? \( \[ (?:CALL , ){0,100}$/;
const ITS_RESULT = String.raw`(?:\k<name> |await CALL )`;
const PRINTS_RESULT = new RegExp(
  String.raw`^(?:const [\w$]+ = " (?:; )?)*(?:(?:const|let) (?<name>[\w$]+) = await CALL (?:; )?)?text \( (?:${ITS_RESULT}|JSON \. stringify \( ${ITS_RESULT}\) )\) (?:; )?$`,
);
const PRINTS_OUTPUT = /text \( (?:[\w$]+ (?:\. value )?|\( await CALL \) )\. output (?:(?:\? \?|\| \|) EMPTY )?\) /g;
/** A script with one of these may print a result in part, changed, or out of its turn. */
const REARRANGES =
  / (?:output|load|reverse|toReversed|sort|toSorted|pop|at|filter|slice|replace|replaceAll) |[\w$] \[ \d|- - | of \[ /;

/** The names that are bound once, to a string or a number. */
function constantsIn(tokens: Token[]): Map<string, unknown> {
  const constants = new Map<string, unknown>();
  const bound = new Set<string>();
  for (const [at, { text: name }] of tokens.entries()) {
    if (tokens[at + 1]?.text !== "=") continue;
    const isFirst = tokens[at - 1]?.text === "const" && !bound.has(name);
    const isWhole = /^[;\w]/.test(tokens[at + 3]?.text ?? ";");
    const value = isFirst && isWhole ? literalAt(tokens, at + 2, constants)?.value : undefined;
    bound.add(name);
    constants.set(name, typeof value === "object" ? undefined : value);
  }
  return constants;
}

function callAt(tokens: Token[], at: number, constants: Map<string, unknown>): ScriptCall & { end: number } {
  const [dot, name = "", open, first] = tokens.slice(at + 1, at + 5).map(({ text }) => text);
  if (dot !== "." || open !== "(") return { name: "", end: at + 1 };
  const literal = first === ")" ? { value: {}, end: at + 4 } : literalAt(tokens, at + 4, constants);
  const close = literal && literal.end + (tokens[literal.end]?.text === "," ? 1 : 0);
  if (!literal || !close || tokens[close]?.text !== ")") return { name, end: at + 3 };
  return { name, args: isObject(literal.value) ? literal.value : { input: literal.value }, end: close + 1 };
}

/** Whether the names that hold results are last used in the order in which they were bound. */
function printsInOrder(outline: string): boolean {
  const bindings = outline.matchAll(/(?:const|let) (?:([\w$]+)|\[ ([\w$, ]{1,500}) \]) = await /g);
  const names = Array.from(bindings, ([, one, many]) => (one ?? many ?? "").split(" , ")).flat();
  if (names.length > 0 && outline.includes("( await ")) return false;
  const places = new Map(outline.split(" ").map((word, at) => [word, at]));
  const lastUses = names.map((name) => places.get(name) ?? 0);
  return lastUses.every((place, at) => place > (lastUses[at - 1] ?? -1));
}

function printsOf(outline: string): Program["prints"] {
  if (PRINTS_RESULT.test(outline)) return "result";
  const rest = ` ${outline.replace(PRINTS_OUTPUT, "PRINT ")}`;
  if (REARRANGES.test(rest) || !printsInOrder(outline)) return undefined;
  if (!rest.includes(" PRINT ")) return "results";
  return / (?:text|notify|if|\?|&) /.test(rest) ? undefined : "outputs";
}

export function readScript(source: string): Program {
  const tokens = tokensOf(source);
  const constants = constantsIn(tokens);
  const calls: ScriptCall[] = [];
  let outline = "";
  for (let at = 0; at < tokens.length; ) {
    const { text, value, source = "" } = tokens[at] as Token;
    const { end, ...call } = text === "tools" ? callAt(tokens, at, constants) : { name: "", end: at + 1 };
    // A template may hold a call, or print part of a result.
    const held = value === undefined ? source : "";
    if (text === "tools" || /\btools\b/.test(held)) calls.push(call);
    const word = /\boutput\b/.test(held) ? "output" : value === "" ? "EMPTY" : text;
    outline += `${text === "tools" ? "CALL" : word} `;
    at = end;
  }
  const strings = tokens.flatMap(({ value, source }) => value ?? source ?? []);
  const isSettled =
    calls.every(({ args }) => args) &&
    !BRANCHES.test(outline.slice(0, outline.lastIndexOf("CALL")).replace(OVER_RESULTS, "")) &&
    // A quotation mark in a regular expression would make the code after it read as a string.
    !(outline.includes("/ ") && strings.some((text) => text.includes("tools."))) &&
    !outline.replace(AWAITED, "").includes("CALL");
  return {
    calls,
    strings,
    isStraight: isSettled && !outline.includes("allSettled"),
    isSettled,
    prints: isSettled ? printsOf(outline) : undefined,
  };
}
