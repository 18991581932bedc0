import { invalid, isRefusal } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import type { View } from "../../compaction/view.ts";
import { DIALECTS } from "../../dialects/index.ts";
import type { Recording } from "./recording.ts";

/** The items as the gateway would see them. */
export function viewsOf(recording: Recording, items: Json[]): View[] {
  return items.map((item, at) => {
    try {
      return DIALECTS[recording.dialect].view(item);
    } catch (error) {
      throw isRefusal(error) ? invalid(`Message ${at + 1}: ${error.message}`) : error;
    }
  });
}
