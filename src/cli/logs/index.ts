import { invalid, isRefusal } from "../../base/errors.ts";
import { asObjects, type Json } from "../../base/json.ts";
import { isClaudeCode, readClaudeCode } from "./claude-code.ts";
import { isCodex, readCodex } from "./codex.ts";
import { parseJsonFile, readText } from "./file.ts";
import { isPi, readPi } from "./pi.ts";
import type { Recording } from "./recording.ts";
import { isItem, readItems, readRequest } from "./request.ts";
import { systemParts, viewsOf } from "./views.ts";

function recognize(records: Json[]): Recording | undefined {
  if (records.some(isCodex)) return readCodex(records);
  if (records.some(isClaudeCode)) return readClaudeCode(records);
  if (records.some(isPi)) return readPi(records);
  if (records.some(isItem)) return readItems(records.filter((record) => isItem(record) || record.type));
  const requests = records.flatMap((record) => readRequest(record) ?? []);
  if (requests.length > 1) requests.at(-1)?.notes.push(`Read the last of the file's ${requests.length} requests.`);
  return requests.at(-1);
}

/** Refuses here what the dialect would refuse later, while the file can still be named. */
function recognizeValid(records: Json[], path: string): Recording | undefined {
  try {
    const recording = recognize(records);
    if (!recording) return undefined;
    for (const items of [recording.whole, recording.current]) viewsOf(recording, items);
    systemParts(recording);
    return recording;
  } catch (error) {
    throw isRefusal(error) ? invalid(`${path}: ${error.message}`) : error;
  }
}

/** Reads a Codex rollout, a Claude Code or pi log, a request body or a list of messages. */
export function readRecording(path: string): Recording {
  const { values, broken } = parseJsonFile(readText(path), path);
  const recording = recognizeValid(asObjects(values.flat()), path);
  if (!recording?.whole.length) {
    const kinds = "a Codex rollout, a Claude Code or pi log, a request body or a list of messages";
    throw invalid(`${path} holds no messages. Expected ${kinds}.`);
  }
  const lines = `${broken.slice(0, 5).join(", ")}${broken.length > 5 ? ` and ${broken.length - 5} more` : ""}`;
  if (broken.length > 0) recording.notes.push(`Skipped line${broken.length > 1 ? "s" : ""} ${lines}: not whole JSON.`);
  return recording;
}
