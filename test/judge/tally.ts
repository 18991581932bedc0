// Counts claims and findings over a run, and writes them out.
import { type Finding, type Hearing, KINDS } from "./hearing.ts";

const clipped = (text: string, length: number) => (text.length > length ? `${text.slice(0, length)} [clipped]` : text);

export function describe({ kind, fault, claim, truth }: Finding, { history, fold }: Hearing) {
  const where = `Seed ${history.seed} (${history.client.name}, ${history.dialect}), after ${fold.length} items`;
  const lines = [
    clipped(claim, 600),
    ...(truth === undefined ? [] : [`Truth: ${clipped(JSON.stringify(truth), 400)}`]),
  ];
  return `${where}. ${kind}: ${fault}\n${lines.join("\n").replace(/^/gm, "    ")}`;
}

export class Tally {
  folds = 0;
  claims = new Map(KINDS.map((kind) => [kind, 0]));
  faults = new Map<string, number>();

  /** Gives the findings of which no more than `examples` with the same fault have come before. */
  add(hearing: Hearing, examples: number) {
    this.folds++;
    for (const kind of hearing.claims) this.claims.set(kind, (this.claims.get(kind) ?? 0) + 1);
    return hearing.findings.filter(({ kind, fault }) => {
      const count = this.faults.get(`${kind}: ${fault}`) ?? 0;
      this.faults.set(`${kind}: ${fault}`, count + 1);
      return count < examples;
    });
  }

  table() {
    const row = (name: string, claims: unknown, found: unknown) =>
      `${name.padEnd(56)}${String(claims).padStart(9)}${String(found).padStart(9)}`;
    const rows = KINDS.flatMap((kind) => {
      const faults = [...this.faults].filter(([fault]) => fault.startsWith(`${kind}: `)).sort((a, b) => b[1] - a[1]);
      const total = faults.reduce((sum, [, count]) => sum + count, 0);
      return [
        row(kind, this.claims.get(kind), total),
        ...faults.map(([fault, count]) => row(`  ${fault.slice(kind.length + 2)}`, "", count)),
      ];
    });
    return [row("claim", "checked", "false"), ...rows].join("\n");
  }
}
