// What a section gives back, and its Markdown.

/** A cell is text, a figure, or null where nothing was measured. */
export type Cell = string | number | null;

export interface Table {
  title: string;
  rows: Record<string, Cell>[];
  notes?: string[];
  targets?: Verdict[];
}

export interface Goal {
  target: string;
  unit: string;
  atMost?: number;
  atLeast?: number;
}

export interface Verdict extends Goal {
  cases: Record<string, number>;
  met: number;
  worst: string | undefined;
  result: "met" | "missed" | "not measured";
}

/** A case whose figure is not a number was not measured. */
export function judge(goal: Goal, figures: [string, number][]): Verdict {
  const { atMost = Infinity, atLeast = -Infinity } = goal;
  const direction = goal.atLeast === undefined ? -1 : 1;
  const cases = figures.filter(([, figure]) => !Number.isNaN(figure));
  const met = cases.filter(([, figure]) => figure <= atMost && figure >= atLeast).length;
  const worst = cases.toSorted((a, b) => direction * (a[1] - b[1]))[0]?.[0];
  const result = cases.length === 0 ? "not measured" : met === cases.length ? "met" : "missed";
  return { ...goal, cases: Object.fromEntries(cases), met, worst, result };
}

export function show(cell: Cell | undefined) {
  if (typeof cell !== "number") return cell?.replace(/[|\s]+/g, " ") ?? "-";
  if (Number.isNaN(cell)) return "-";
  const size = Math.abs(cell);
  return cell.toLocaleString("en", { maximumFractionDigits: size >= 100 ? 0 : size >= 2 ? 1 : 2 });
}

export const sizeName = (bytes: number) => (bytes < 1e6 ? `${bytes / 1e3} KB` : `${bytes / 1e6} MB`);

export function markdown({ title, rows, notes = [] }: Table) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, columns.map(() => "---"), ...rows.map((row) => columns.map((name) => show(row[name])))];
  const table = rows.length > 0 ? [lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")] : [];
  return `${[`### ${title}`, ...table, ...notes].join("\n\n")}\n`;
}

export function summary(verdicts: Verdict[]): Table {
  const rows = verdicts.map(({ target, unit, atMost, atLeast, cases, met, worst, result }) => ({
    Target: target,
    Limit: `${atLeast === undefined ? `at most ${show(atMost)}` : `at least ${show(atLeast)}`} ${unit}`,
    "Worst case": worst ? `${show(cases[worst])} (${worst})` : null,
    "Cases met": worst ? `${met} of ${Object.keys(cases).length}` : null,
    Result: result,
  }));
  return { title: "Targets", rows };
}
