/** The first column is flush left, the others flush right. The keys are the headings. */
export function table(rows: Record<string, string>[]): string {
  const lines = [Object.keys(rows[0] ?? {}), ...rows.map(Object.values)].map((cells) =>
    cells.map((cell: string) => cell.replace(/\p{Cc}/gu, " ")),
  );
  const widths = (lines[0] ?? []).map((_, at) => Math.max(...lines.map((cells) => cells[at]?.length ?? 0)));
  return lines
    .map((cells) =>
      cells
        .map((cell, at) => cell[at === 0 ? "padEnd" : "padStart"](widths[at] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
