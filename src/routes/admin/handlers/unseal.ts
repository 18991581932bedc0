import { invalid, Refusal } from "../../../base/errors.ts";
import { isEmpty } from "../../../compaction/checkpoint/checkpoint.ts";
import { renderCheckpoint } from "../../../compaction/checkpoint/messages.ts";
import { isPlaintext } from "../../../compaction/checkpoint/plaintext.ts";
import type { Packed } from "../../../dialects/dialect.ts";
import { DIALECTS } from "../../../dialects/index.ts";
import { parseItem } from "../../../items/item.ts";
import { markKept } from "../../../items/splice.ts";
import { readContents } from "../../../items/summary/expand.ts";
import { unpackText } from "../../../items/summary/in-text.ts";
import { openItem } from "../../../items/summary/open.ts";
import { toWire } from "../../../items/wire.ts";
import { audit } from "../../../tenants/access.ts";
import { keyIn } from "../../../threads/ids.ts";
import type { AdminCall } from "../call.ts";
import type { Reply } from "../schemas/index.ts";
import { configOf } from "./threads.ts";

/** An item by itself is the operator's own input. Behind a client's preamble it is what anyone may have typed. */
function itemIn(text: string): Packed {
  const inText = unpackText({ role: "user", content: text });
  const token = isPlaintext(text) ? text : /fg1\.[\w.-]+/.exec(text)?.[0];
  if (inText || token) return inText ?? { token: token as string, trusted: true };
  throw invalid("item: this holds no summary item of Foldgate's", "item");
}

export async function unseal({ params, actor, body }: AdminCall<"unseal">): Promise<Reply<"unseal">> {
  const config = await configOf(params.tenant);
  const opened = await openItem(config.dataKeys, itemIn(body.item));
  if (opened.type === "damaged") {
    throw new Refusal(400, "invalid_encrypted_content", `The item does not open: ${opened.fault}.`, { param: "item" });
  }
  // A plaintext item that has lost all but its text is one message, which every dialect takes in this form.
  const { dialect = "chat", checkpoint } = opened.content;
  const scope = { dialect: DIALECTS[dialect], salt: config.dataKeys.salt };
  const { front, checkpoint: item, back } = readContents(scope, opened.content);
  const items = toWire(scope, markKept([...front, item, ...back]), []).map(parseItem);
  const details = { checkpoint: checkpoint.id };
  await audit(config, { actor, action: "item.unsealed", thread: keyIn(checkpoint.id), reason: body.reason, details });
  return { checkpoint: checkpoint.id, dialect, items, text: isEmpty(checkpoint) ? "" : renderCheckpoint(checkpoint) };
}
