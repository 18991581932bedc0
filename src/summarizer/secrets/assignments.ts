// Values that stand after a name, in any of the ways in which settings are written.
import { secrecyOf } from "./names.ts";
import { afterFirstGroup, matchAt, type Range } from "./range.ts";
import {
  type Extent,
  isReference,
  isSetting,
  isUnlikeAWord,
  quoteAt,
  readsAsCode,
  sampleAt,
  valueAt,
} from "./values.ts";

const NAME = String.raw`((?<![\w.-])[\w.-]+|密码|パスワード|[Пп]ароль)`;
const TYPE = String.raw`(?:: ?[\w&[]{0,9}[sS]tr(?:ing)?[\w\]| ]{0,12}| string ?)(?==[ \t]?["'])`;
/** `a = b`, `"a": b`, `x["a"] = b`, `**a:** b`, `a: str = "b"`, and `${a:-b}`. */
const ASSIGNMENT = new RegExp(
  String.raw`${NAME}(?:${TYPE}|["'\`*\]]{0,2})([ \t]*(?::[=-]|=>|\?=|=(?![=~])|:(?!:|\/\/)(?:\*\*)?|：)[ \t]*)`,
  "g",
);
/** Before a name that starts its line may stand a line number, a file's name, a diff's sign or a string's quote. */
const LINE_START =
  /(?<=(?:(?:^|[\r\n"']|\d[\t→:|>-]|\d [|│])[ \t+>#;*-]*|\w:)(?:export |set |declare -x |ENV |ARG |\$env:)?["']?)/y;
const DECLARED = /(?<=\b(?:const|let|var|val|final|static) (?:\w{1,20} )?)|self\.|this\./y;
const VARIABLE_NAME = /^[A-Z][A-Z\d_]+$/;
/** In YAML, the value is the lines below. */
const BLOCK_SIGN = /^[|>][+-]?\s*$/;
const LINE = /\r?\n( *\d{1,9}[\t→])?([+-]?[ \t]*)([^\r\n]*)/y;

/** The fields of a call or a result that hold a file's text, and those that say which file. */
const CARRIER = "(?:contents?|output|stdout|stderr|result|input|text|(?:file|old|new)_?(?:text|str|string))";
const WRAPPER = new RegExp(
  `^(?:${CARRIER}|command|cmd|description|workdir|cwd|status|\\w*(?:path|file|filename))$`,
  "i",
);
/** A line of one word, other than a heading, a comment, a word of a sentence, a name without a value, or a file in a listing. */
const LONE_WORD = new RegExp(
  String.raw`((?:^|"${CARRIER}": ?")(?: *\d{1,9}[\t→])?[ \t]*)(?![[#;<{.~-]|[A-Z][a-z]+\.(?!\S)|[A-Z\d_]+=|[\w.-]+(?::(?!\w)|=[^=\s])|[\w./-]+(?:\.[a-z]{1,4}|\/)(?![^\s"]))[^\s"']{6}[^\s"']*(?=\r?$|"[,}])`,
  "gm",
);
/** `.netrc`, and other files that put only a space after a name. */
const SPACED = /(\b(?:password|account)[ \t]+)(?![=:])\S+/g;

interface Assignment {
  name: string;
  /** What stands between the name and the value, with its spaces. */
  sign: string;
  /** The value's start, after any quote. */
  sample: string;
  isQuoted: boolean;
  startsLine: boolean;
  isDeclared: boolean;
}

/** The lines after the one at `at` that are indented more deeply than `depth`, without their indents. */
export function* linesBelow(text: string, at: number, depth: number): Generator<Range> {
  for (let line = matchAt(LINE, text, at); line; line = matchAt(LINE, text, line.index + line[0].length)) {
    const [all, , indent = "", rest = ""] = line;
    if (rest && indent.length <= depth) break;
    yield [line.index + all.length - rest.length, line.index + all.length];
  }
}

export function indentBefore(text: string, at: number): number {
  return / *$/.exec(text.slice(Math.max(0, at - 60), at))?.[0].length ?? 0;
}

/** The values that `extentOf` takes for secrets. */
function* assigned(text: string, extentOf: (assignment: Assignment) => Extent | undefined): Generator<Range> {
  for (let at = 0, match = matchAt(ASSIGNMENT, text, 0); match; match = matchAt(ASSIGNMENT, text, at)) {
    const { index, 0: all, 1: name = "", 2: sign = "" } = match;
    at = index + all.length;
    const quote = quoteAt(text, at);
    const sample = sampleAt(text, quote?.start ?? at);
    const [startsLine, isDeclared] = [!!matchAt(LINE_START, text, index), !!matchAt(DECLARED, text, index)];
    const isBlock = !quote && BLOCK_SIGN.test(sample);
    const isQuoted = !!quote || isBlock;
    const extent = extentOf({ name, sign, sample, isQuoted, startsLine, isDeclared });
    if (!extent) continue;
    const ranges = isBlock
      ? linesBelow(text, at + sample.length, indentBefore(text, index))
      : [valueAt(text, at, extent)];
    for (const range of ranges) {
      yield range;
      at = range[1];
    }
  }
}

function byName({ name, sign, sample, isQuoted, startsLine, isDeclared }: Assignment): Extent | undefined {
  if (isReference(sample)) return undefined;
  const isVariable = VARIABLE_NAME.test(name);
  const secrecy = secrecyOf(name);
  // A line of a .env file or of `env`, whatever its name.
  if (isVariable && startsLine && sign === "=" && !/^[$+]/.test(sample) && !isSetting(sample)) return "word";
  // `PASS:` is a test's verdict.
  if (!secrecy || (name === "PASS" && sign.includes(":"))) return undefined;
  if (secrecy === "maybe" && !(isUnlikeAWord(sample, 16) && !/^\S*[/.]\w+[/.]/.test(sample))) return undefined;
  if (isQuoted) return "word";
  const isSpaced = /[ \t]$/.test(sign);
  if (sign.includes("=>") || readsAsCode(sample, name, secrecy, isSpaced)) return undefined;
  if (secrecy !== "password" && isSetting(sample)) return undefined;
  if (isDeclared || (sign.includes(":=") && !isVariable)) return isUnlikeAWord(sample, 12) ? "word" : undefined;
  if (startsLine) return isSpaced || !isVariable ? "line" : "word";
  const endsClause = secrecy === "password" && /^\S+(?:$|(?<=[,.;)])| })/.test(sample);
  return /^(?:=|:-|：)$/.test(sign) || isVariable || endsClause || isUnlikeAWord(sample) ? "word" : undefined;
}

/** The values whose names say that they are secret. */
export function assignedSecrets(text: string): Iterable<Range> {
  return assigned(text, byName);
}

function byPlace({ name, sign, sample, isQuoted, startsLine }: Assignment): Extent | undefined {
  if (isQuoted && sign.includes(":") && WRAPPER.test(name)) return undefined;
  if (isSetting(sample) && secrecyOf(name) !== "password") return undefined;
  if (isQuoted) return "word";
  // A command's complaint, or a line of `grep`, is no setting.
  const isMessage = sign.includes(":") && (sign === ":" || /\s\S/.test(sample)) && !secrecyOf(name);
  if (isMessage || /^(?:[[{]\s*(?:$|["'{])|["'])/.test(sample)) return undefined;
  if (startsLine) return "line";
  return sign.includes("=") ? "word" : undefined;
}

/** In a text that is known to hold secrets: every value but small numbers and switches. */
export function* everyValue(text: string): Generator<Range> {
  yield* assigned(text, byPlace);
  yield* afterFirstGroup(text, LONE_WORD);
  yield* afterFirstGroup(text, SPACED);
}
