// A skill's body, which Claude Code sends as a text of its own.
import type { Event } from "../../compaction/ledger/events.ts";
import type { Part, View } from "../../compaction/view.ts";

const LAUNCH = /^Launching skill: (.{1,200})/;
const BASE = /^Base directory for this skill: (.{1,4096})/;
const BEFORE_BODY = /^(?:<system-reminder>|\(Re-invocation of \/|Tools? loaded\.)/;
const NO_BODY = /^(?:Skill .{1,200} already loaded above|\[Request interrupted by user)/;

/** A skill with a folder is named by that folder, whether the user or the agent has invoked the skill. */
export function skillLoaded(name: string, body: string): Event {
  return { type: "loaded", name: BASE.exec(body)?.[1] ?? name, text: body.trimEnd() };
}

/** The body of a skill without a folder has no mark but its place after the launch, so the body is given that launch's line. */
export function withSkillBodies(view: View): View {
  if (view.role !== "user") return view;
  const launches: string[] = [];
  const parts = view.parts.map((part): Part => {
    if (part.type === "result" && !part.passed) launches.push(...(LAUNCH.exec(part.text)?.slice(0, 1) ?? []));
    if ((part.type !== "text" && part.type !== "injected") || BEFORE_BODY.test(part.text)) return part;
    const launch = launches.shift();
    if (!launch || BASE.test(part.text) || NO_BODY.test(part.text)) return part;
    return { type: "injected", text: `${launch}\n${part.text}` };
  });
  return { ...view, parts };
}
