// No tool's output is in a user, system or assistant message.
import type { Hearing } from "../hearing.ts";
import { MARKS } from "../random.ts";

/** A mark that no call's arguments and no notice hold can have come only from output. */
export function checkRoles(hearing: Hearing) {
  const { history, layout, fold } = hearing;
  if (history.client.writesXml) return;
  const own = history.items.slice(0, fold.length).map(({ notice, calls }) => [notice, calls?.map(({ args }) => args)]);
  const allowed = new Set(JSON.stringify(own).match(MARKS));
  for (const { role, text } of layout.texts.filter(({ role }) => role !== "tool")) {
    const leak = text
      .split("\n")
      .find(
        (line) =>
          line.startsWith("→ ") ||
          /^<tool [^>]*>→|^<tool file=/.test(line) ||
          line.match(MARKS)?.some((mark) => !allowed.has(mark)),
      );
    hearing.rule("role", leak ?? "", leak && `a tool's output is in a ${role} message`);
  }
}
