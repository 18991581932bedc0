// A character costs what its kind usually costs after the kind before it. The costs are hundredths of a token, fitted
// by least squares to `o200k_base` on code, logs, encoded data and 26 languages: see docs/ledger.md.
import type { Part, View } from "./view.ts";

/** The kinds of ASCII character. A later pattern wins. */
const ASCII_KINDS = [/./s, /[a-z]/, /[aeiou]/, /[jkqxz]/, /[A-Z]/, /\d/, /[ \t]/, /[\r\n]/];
const NEWLINE = 7;
const NON_ASCII = 8;
const KINDS = 9;

// biome-ignore format: a table
const PAIR_COSTS = new Uint8Array([
  // A row is the kind before, a column the kind after.
  // sign, consonant, vowel, rare letter, capital, digit, space, newline, non-ASCII
   27,  90,  32,  67, 118, 122,  67,   0,  34,
   11,  24,   9,  28,  81, 124,  51,  54,   0,
   59,   4,  29,  56, 108,  93,  69,  72,   0,
   96,   6, 100,  21, 112, 133,  97,  50,  25,
   66,  43,   0,  41,  35, 173,  19,  52,   0,
   78,  91, 105, 120, 126,  14,  56,  82,   9,
   29,   0,   7,  40,   0, 140,  82,  56,   0,
   50, 118, 103, 104,  97, 100,  72,  67,  75,
  125,  41,  35, 108,  92, 122,  12, 124,   0,
]);

/** By kind, for the third and later of a run of one character. */
const REPEAT_COSTS = new Uint8Array([3, 25, 20, 30, 17, 33, 2, 10, 29]);

/** What a UTF-16 unit adds, from each code point up to the next. */
const SCRIPT_COSTS: [from: number, cost: number][] = [
  [0x80, 80], // accented Latin
  [0x370, 35], // Greek
  [0x400, 25], // Cyrillic
  [0x530, 35], // Armenian
  [0x590, 49], // Hebrew
  [0x600, 32], // Arabic
  [0x900, 35], // Indic
  [0xe00, 41], // Thai
  [0xe80, 180], // Lao, Tibetan
  [0x1000, 55], // Myanmar
  [0x10a0, 32], // Georgian
  [0x1100, 180], // Ethiopic and rarer scripts
  [0x1780, 55], // Khmer
  [0x1e00, 0], // Vietnamese
  [0x1f00, 105], // punctuation, arrows, mathematics
  [0x2500, 70], // box drawing, symbols
  [0x3000, 128], // CJK punctuation
  [0x3040, 64], // kana
  [0x3100, 150],
  [0x4e00, 71], // Han
  [0xa000, 200],
  [0xac00, 63], // Hangul
  [0xd800, 100], // half an emoji
  [0xe000, 200],
  [0xfe00, 66], // variation selectors, full-width forms
];

const kindOf = new Uint8Array(0x10000).fill(NON_ASCII);
for (let code = 0; code < 0x80; code++) {
  kindOf[code] = ASCII_KINDS.findLastIndex((pattern) => pattern.test(String.fromCharCode(code)));
}
const scriptCostOf = new Uint8Array(0x10000);
for (const [from, cost] of SCRIPT_COSTS) scriptCostOf.fill(cost, from);

const READ_WHOLE = 512;
const WINDOW = 32;
const GOLDEN_RATIO = 0.618_033_988_75;

function cost(text: string, from: number, to: number): number {
  let last = from > 0 ? text.charCodeAt(from - 1) : -1;
  let beforeLast = from > 1 ? text.charCodeAt(from - 2) : -1;
  let row = (from > 0 ? (kindOf[last] as number) : NEWLINE) * KINDS;
  let total = 0;
  for (let at = from; at < to; at++) {
    const code = text.charCodeAt(at);
    const kind = kindOf[code] as number;
    if (code === last && code === beforeLast) total += REPEAT_COSTS[kind] as number;
    else total += (PAIR_COSTS[row + kind] as number) + (scriptCostOf[code] as number);
    beforeLast = last;
    last = code;
    row = kind * KINDS;
  }
  return total;
}

/** About how many tokens a text has. A long text is sampled, the same way each time. */
export function estimateTokens(text: string): number {
  if (text.length <= READ_WHOLE) return Math.ceil(cost(text, 0, text.length) / 100);
  const windows = Math.floor(Math.sqrt(READ_WHOLE * text.length) / WINDOW);
  const stride = text.length / windows;
  let total = 0;
  for (let window = 0; window < windows; window++) {
    // An uneven offset, so that lines of equal length are not always read in the same column.
    const from = Math.floor(window * stride + ((window * GOLDEN_RATIO) % 1) * (stride - WINDOW));
    total += cost(text, from, from + WINDOW);
  }
  return Math.ceil((total * stride) / WINDOW / 100);
}

const ITEM_TOKENS = 4;
const MEDIA_TOKENS = 1_000;

function partTokens(part: Part): number {
  if (part.type === "call") return ITEM_TOKENS + estimateTokens(part.name) + estimateTokens(part.input);
  if (part.type !== "media") return estimateTokens(part.text);
  return part.kind === "image" ? MEDIA_TOKENS : Math.max(MEDIA_TOKENS, Math.round(part.url.length / 100));
}

export function viewTokens(view: View): number {
  return view.parts.reduce((total, part) => total + partTokens(part), ITEM_TOKENS);
}
