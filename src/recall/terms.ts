/** The terms that a line holds are kept as the bits of a number. */
const MAX_TERMS = 30;

/** Scripts that put no space between words. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;
const CORE = /[\p{L}\p{N}_](?:.*[\p{L}\p{N}\p{M}_])?/u;

/** Without spaces to go by, pairs of characters stand in for words. */
function pairs(run: string): string[] {
  const letters = [...run];
  if (letters.length <= 2) return [run];
  const step = letters.length > 6 ? 2 : 1;
  return letters.flatMap((letter, at) =>
    at % step === 0 && at + 1 < letters.length ? [letter + letters[at + 1]] : [],
  );
}

/** A plain word loses its ending, so that "сервера" finds "сервер" and "failed" finds "fails". */
function stem(word: string): string {
  return /^\p{L}\p{Ll}{5,}$/u.test(word) ? [...word].slice(0, -2).join("") : word;
}

function pieces(word: string): string[] {
  const cores = word.split(UNSPACED).flatMap((piece, at) => {
    const core = CORE.exec(piece)?.[0];
    if (core === undefined) return [];
    return at % 2 === 1 ? pairs(core) : [stem(core)];
  });
  return cores.length > 0 ? cores : [word];
}

/** A pattern for each thing that a query looks for. They find it in any case and with any short ending. */
export function termsOf(query: string): RegExp[] {
  const words = query.split(/\s+/).filter(Boolean);
  // Every word's first piece comes before any word's second, in case there are too many.
  const all = words.flatMap((word) => pieces(word).map((piece, order) => ({ piece, order })));
  const distinct = new Map(all.sort((a, b) => a.order - b.order).map(({ piece }) => [piece.toLowerCase(), piece]));
  return [...distinct.values()].slice(0, MAX_TERMS).map((piece) => {
    const forms = new Set([piece, piece.normalize("NFC"), piece.normalize("NFD")]);
    return new RegExp([...forms].map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "gi");
  });
}
