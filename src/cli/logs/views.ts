import { invalid, isRefusal } from "../../base/errors.ts";
import { asObjects, type Json } from "../../base/json.ts";
import type { Client } from "../../clients/client.ts";
import { clientDeclaring, clientNamed, clientWith, toolsCalledIn } from "../../clients/identify.ts";
import type { Part, View } from "../../compaction/view.ts";
import { viewContent } from "../../dialects/content.ts";
import { DIALECTS } from "../../dialects/index.ts";
import { type Reading, viewOf } from "../../items/item.ts";
import type { Recording } from "./recording.ts";

function naming<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw isRefusal(error) ? invalid(`${place}: ${error.message}`) : error;
  }
}

const readings = new WeakMap<Recording, Reading>();

/** A recording that does not name its client is read as a request without headers is: by its tools. */
export function readingOf(recording: Recording): Reading {
  const { client: name, request, whole } = recording;
  const dialect = DIALECTS[recording.dialect];
  const byTools = (): Client | undefined => {
    if (asObjects(request.tools).length > 0) return clientDeclaring(request.tools);
    const views = whole.map((item, at) => naming(`Message ${at + 1}`, () => dialect.view(item)));
    return clientWith(views.filter(({ role }) => role === "model").flatMap(toolsCalledIn));
  };
  const reading = readings.get(recording) ?? { dialect, client: clientNamed(name) ?? byTools() };
  readings.set(recording, reading);
  return reading;
}

/** An item is viewed when its file is checked, and again when it is used. */
const viewed = new WeakMap<Json, View>();

/** The items as the gateway would see them. */
export function viewsOf(recording: Recording, items: Json[]): View[] {
  const reading = readingOf(recording);
  return items.map((item, at) => {
    const view = viewed.get(item) ?? naming(`Message ${at + 1}`, () => viewOf(reading, item));
    viewed.set(item, view);
    return view;
  });
}

/** The system prompt, where it is a field of the request. */
export function systemParts({ request }: Recording): Part[] {
  return naming("The system prompt", () => viewContent(request.system ?? request.instructions));
}
