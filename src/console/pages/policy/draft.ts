// Between a policy and the text in its form. The gateway alone judges what is valid.
import type { PolicyFields } from "../../../compaction/policy.ts";
import { FIELDS, type FieldSpec, LISTS } from "./fields.ts";

/** Each control's text by its path. An empty text is a field that is not set. */
export type Texts = Record<string, string>;
type Tree = Record<string, unknown>;

export interface Draft {
  fields: Texts;
  lists: Record<string, Texts[]>;
}

/** Every value by its path, such as `models.0.price.input`. */
export function flatten(tree: object, prefix = ""): Texts {
  const parts = Object.entries(tree).map(([name, value]) =>
    typeof value === "object" ? flatten(value, `${prefix}${name}.`) : { [prefix + name]: String(value) },
  );
  return Object.assign({}, ...parts);
}

export function draftOf({ summarizers = [], models = [], ...fields }: PolicyFields): Draft {
  const rows = (list: object[]): Texts[] => list.map((row) => flatten(row));
  return { fields: flatten(fields), lists: { summarizers: rows(summarizers), models: rows(models) } };
}

function parsed({ kind, choices }: FieldSpec, typed = ""): unknown {
  const text = typed.trim();
  if (text === "") return null;
  if (kind === "boolean") return text === "true";
  if (kind || choices) return kind === "long" ? typed : text;
  // A comma counts only between thousands: "1,5" is refused, not read as 15.
  const number = Number(/^[1-9]\d{0,2}(,\d{3})+$/.test(text) ? text.replaceAll(",", "") : text);
  return Number.isFinite(number) ? number : text;
}

function nest(values: [string, unknown][]): Tree {
  const tree: Tree = {};
  for (const [path, value] of values) {
    const [name = "", inner] = path.split(".");
    tree[name] = inner === undefined ? value : { ...(tree[name] as Tree), [inner]: value };
  }
  return tree;
}

function valuesOf({ fields, lists }: Draft): Map<string, unknown> {
  const values = new Map(Object.entries(FIELDS).map(([path, spec]) => [path, parsed(spec, fields[path])]));
  for (const [name, { columns }] of Object.entries(LISTS)) {
    const rows = (lists[name] ?? []).map((row) => {
      const cells = Object.entries(columns).map(([path, spec]): [string, unknown] => [path, parsed(spec, row[path])]);
      return nest(cells.filter(([, value]) => value !== null));
    });
    values.set(name, rows.length > 0 ? rows : null);
  }
  return values;
}

/** Only what was changed, so that a save keeps what another admin has changed meanwhile. */
export function patchOf(saved: Draft, draft: Draft): Tree {
  const before = valuesOf(saved);
  const after = valuesOf(draft);
  const patch = nest([...after].filter(([path, value]) => JSON.stringify(value) !== JSON.stringify(before.get(path))));
  // By itself, a preset would unset the trigger.
  return patch.preset ? { ...patch, trigger_tokens: after.get("trigger_tokens") } : patch;
}

/** Splits a refusal, `field: why; field: why`, by field. */
export function faultsOf(message = ""): Texts {
  const faults = message.split(/; (?=[\w.]+: )/).map((part) => /^([\w.]+): (.+)$/s.exec(part));
  return Object.fromEntries(faults.flatMap((match) => (match ? [[match[1], plainly(match[2] ?? "")]] : [])));
}

const WORDINGS: [RegExp, string][] = [
  [/^Too small: expected number to be >=/, "Must be at least "],
  [/^Too small: expected number to be >/, "Must be above "],
  [/^Too big: expected number to be <=/, "Must be at most "],
  [/^Invalid input: .*received undefined$/, "This is required"],
  [/^Invalid input: expected int.*/, "Must be a whole number"],
  [/^Invalid input: expected number.*/, "Must be a number"],
];

function plainly(why: string): string {
  const text = WORDINGS.reduce((result, [pattern, words]) => result.replace(pattern, words), why);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
