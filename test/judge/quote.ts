// Whether a text in a checkpoint is a quotation of another.
import { stripVTControlCharacters } from "node:util";

/** Undoes the escapes by which the gateway keeps quoted text from ending an element or starting a section. */
export const unescaped = (text: string) => text.replaceAll("&lt;", "<").replace(/^\\(?=[#[])/gm, "");

const plain = (text: string) => stripVTControlCharacters(unescaped(text)).replace(/\s+/g, " ").trim();

const fragmentsOf = (shown: string) =>
  plain(shown)
    .split(/\[…]|…/)
    .map((fragment) => fragment.trim());

/** The parts of `shown` between its ellipses are in `source`, in order. Spacing and colour codes do not count. */
export function isPartOf(shown: string, source: string) {
  const text = plain(source);
  let from = 0;
  return fragmentsOf(shown).every((fragment) => {
    const at = text.indexOf(fragment, from);
    from = at + fragment.length;
    return at >= 0;
  });
}

/** Nothing is left out of `source` without an ellipsis, at either end too. */
export function quotes(shown: string, source: string | undefined) {
  if (source === undefined) return false;
  const [fragments, text] = [fragmentsOf(shown), plain(source)];
  if (fragments.length === 1) return fragments[0] === text;
  return text.startsWith(fragments[0]) && text.endsWith(fragments.at(-1) ?? "") && isPartOf(shown, source);
}

/** Each string in a JSON value. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

export function parsed(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
