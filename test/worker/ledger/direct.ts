// The ledger without the Worker, for tests that make very many of them or very large ones.
import type { Client } from "../../../src/clients/client.ts";
import { readerFor } from "../../../src/clients/events/index.ts";
import {
  emptyLedger,
  extendLedger,
  type Ledger,
  ledgerSchema,
  renderLedger,
} from "../../../src/compaction/ledger/index.ts";
import { entriesIn } from "../clients/history.ts";

export const message = (role: string, content: string) => ({ role, content });

/** Each of `folds` is a list of Chat Completions messages. The ledger is stored as JSON after each. */
export function ledgerOf(client: Client | undefined, folds: object[][], budget = 4_000, from = emptyLedger()): Ledger {
  const entries = entriesIn(client, "chat", folds.flat());
  return folds.reduce<Ledger>((ledger, { length }) => {
    const next = extendLedger(
      ledger,
      entries.splice(0, length),
      readerFor(client),
      { ledger: budget, standing: budget },
      "",
    );
    return ledgerSchema.parse(JSON.parse(JSON.stringify(next)));
  }, from);
}

/** The record and the output, as a checkpoint with a carrier has them. */
export function textOf(ledger: Ledger, budget = 4_000): string {
  const { record, output } = renderLedger(ledger, budget, { carrier: [-1] });
  return `${record}\n${output}`;
}
