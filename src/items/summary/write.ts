import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { writePlaintext } from "../../compaction/checkpoint/plaintext.ts";
import { withoutCacheMarkers } from "../../dialects/content.ts";
import type { DataKeys } from "../../sealing/cipher.ts";
import { sealToken, signed } from "../../sealing/item-token.ts";
import { bytesOf, checkpointIn, type Item, parseItem } from "../item.ts";
import { edited } from "../splice.ts";
import type { Transcript } from "../transcript.ts";
import { coverOf } from "./assemble.ts";
import { ITEM_FORMAT } from "./content.ts";

/** Leaving out reasoning may have left out a whole item of those that the checkpoint keeps. */
function withKept(checkpoint: Checkpoint, back: Item[]): Checkpoint {
  const { kept, carrier } = checkpoint;
  if (!kept || !carrier) return checkpoint;
  const left = kept.filter((_, at) => back.some((item) => item.kept === at));
  return {
    ...checkpoint,
    kept: left,
    carrier: { ...carrier, items: carrier.items.filter((number) => left.includes(number)) },
  };
}

/** A summary item's content, for `folded`: the transcript as it goes upstream, with its checkpoint in it. */
export async function writeItem(
  keys: DataKeys,
  transcript: Transcript,
  folded: Item[],
  sealed: boolean,
): Promise<string> {
  const { scope, history, covered, portion } = transcript;
  // The client will set its own cache markers, and a request may have only four.
  const texts = (items: Item[]): string[] =>
    items
      .flatMap((item) => (item.facts.cacheMarked ? edited(scope, item, withoutCacheMarkers) : [item]))
      .map((item) => bytesOf(item).toString());
  const at = folded.findIndex((item) => item.facts.role === "checkpoint");
  const checkpoint = withKept(checkpointIn(parseItem(folded[at] as Item)) as Checkpoint, folded.slice(at + 1));
  const front = texts(folded.slice(0, at));
  const back = texts(folded.slice(at + 1));
  const covers = covered.map(coverOf).join("");
  const rest = { format: ITEM_FORMAT, dialect: scope.dialect.name, front, back, covers, portion };
  if (sealed) return sealToken(keys, JSON.stringify({ ...rest, checkpoint }), history.length);
  const { summary: _, facts: __, ...unseen } = checkpoint;
  return writePlaintext(checkpoint, signed(keys, { ...rest, checkpoint: unseen }));
}
