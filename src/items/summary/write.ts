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
import { typedIn } from "./portion.ts";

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
  const checkpoint = checkpointIn(parseItem(folded[at] as Item)) as Checkpoint;
  const front = texts(folded.slice(0, at).concat(portion ? typedIn(scope, history, folded) : []));
  const back = texts(folded.slice(at + 1));
  const covers = covered.map(coverOf).join("");
  const rest = { format: ITEM_FORMAT, dialect: scope.dialect.name, front, back, covers, portion };
  if (sealed) return sealToken(keys, JSON.stringify({ ...rest, checkpoint }), history.length);
  const { summary: _, facts: __, ...unseen } = checkpoint;
  return writePlaintext(checkpoint, signed(keys, { ...rest, checkpoint: unseen }));
}
