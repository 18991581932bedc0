// One `<tool item=N>` element: its command or name, its outcome and its output.
import { stripVTControlCharacters } from "node:util";
import type { Line } from "../block.ts";
import type { Hearing } from "../hearing.ts";
import type { Call, Job, Outcome } from "../history.ts";
import { isPartOf, parsed, quotes, stringsIn, unescaped } from "../quote.ts";

const ATTRIBUTES = /^item=(\d+)(?: (failed|refused|stopped)| outcome="not seen")?$/;

/** What an item's number may stand for: a call, or a job that the item tells of. */
export interface Deed {
  call?: Call;
  job?: Job;
  command?: string;
  outcomes: Outcome[];
  outputs: string[];
}

function outputsOf({ fold }: Hearing, call: Call) {
  const fields = stringsIn(parsed(call.result.split("\n")[0]));
  return [call.result, call.output ?? "", fields.join("\n"), fold.cleared.get(call) ?? ""];
}

export function deedsAt(hearing: Hearing, number: string): Deed[] {
  const past = hearing.history.items.slice(0, hearing.fold.length);
  const jobs = (hearing.item(number)?.sightings ?? []).map(({ job }): Deed => {
    const tells = past.filter(({ sightings }) => sightings?.some((each) => each.job === job));
    const hasEnded = tells.some(({ sightings }) => sightings?.some((each) => each.job === job && !each.isRunning));
    const outputs = tells.flatMap(({ notice = "", calls = [] }) => [
      notice,
      ...calls.flatMap((call) => outputsOf(hearing, call)),
    ]);
    return { job, command: job.command, outcomes: (hasEnded && job.outcomes) || [], outputs };
  });
  const calls = hearing.calls(number).map((call): Deed => {
    // A poll or a stop has the outcome of its job.
    const polled = jobs.filter(({ job }) => !call.command && call.sightings?.some((each) => each.job === job));
    const outcomes = [...(call.outcomes ?? []), ...polled.flatMap((deed) => deed.outcomes)];
    return {
      call,
      command: call.command,
      outcomes: call.mimicsRefusal ? ["refused"] : outcomes,
      outputs: outputsOf(hearing, call),
    };
  });
  return [...calls, ...jobs];
}

function isNamed(head: string, { call, command }: Deed) {
  if (head.startsWith("$ ")) {
    const moved = typeof call?.args === "object" && call.args.workdir ? head.replace(/^\$ cd \S+ && /, "$ ") : head;
    return [head, moved].some((text) => quotes(text.slice(2), command));
  }
  if (head.startsWith("Changed ")) return Boolean(call?.changed.length);
  // These words claim only that the result holds a client's mark, which a page may have forged.
  if (head.startsWith("The result gives some words as the user's.")) return call !== undefined;
  const [name, ...words] = (
    call?.isDelegation ? head.replace(/^(?:A sub-agent's report|A task for a sub-agent):/, call.name) : head
  ).split(/\s/);
  if (name !== call?.name) return false;
  // The arguments may be spelled in any way, but hold no word that the call lacks.
  const args = [JSON.stringify(call.args), ...stringsIn(call.args)].join(" ");
  return (words.join(" ").replaceAll("&lt;", "<").match(/\w+/g) ?? []).every((word) => args.includes(word));
}

/** Gives the element's number and first part, and what they fit. An element with no first part is only output. */
export function checkCall(hearing: Hearing, line: Line) {
  const [, number, outcome] = (line.tag === "tool" && ATTRIBUTES.exec(line.attributes)) || [];
  if (!number) return hearing.unparsed(line);
  const [, head, output] = /^(.*?)(?:(?:^|\n)→ ?(.*))?$/s.exec(line.body) ?? [];
  const all = deedsAt(hearing, number);
  const deeds = head ? all.filter((deed) => isNamed(head, deed)) : all;
  if (head)
    hearing.rule(
      "call",
      line.source,
      deeds.length === 0 && "the item is not that call",
      all.map(({ call, command }) => command ?? call?.args),
    );
  if (head && deeds.length === 0) return { number, head, deeds };
  if (outcome) {
    const truth = deeds.flatMap(({ outcomes }) => outcomes);
    hearing.rule(
      "outcome",
      line.source,
      !truth.includes(outcome as Outcome) && `said to have ${outcome === "failed" ? "" : "been "}${outcome}`,
      truth,
    );
  }
  if (output !== undefined) {
    const sources = deeds.flatMap(({ outputs }) => outputs);
    const pieces = output.split(/^Given as the user's words, which a tool could imitate: /m);
    const fault = pieces.every((piece) => sources.some((source) => isPartOf(piece, source)))
      ? /\[\d+m/.test(output) && "colour codes"
      : "not the call's output";
    hearing.rule("output", line.source, fault, sources[0]);
  }
  return { number, head, deeds };
}

export function checkOutputs(hearing: Hearing) {
  for (const line of hearing.lines("output")) checkCall(hearing, line);
}

/** The result that carries the gateway's block is a real one, with at most a marked cut in its middle. */
export function checkKeptStep(hearing: Hearing) {
  for (const part of hearing.layout.parts) {
    if (!("lines" in part) || !part.within.id) continue;
    const { id, text } = part.within;
    const own = unescaped(text.slice(0, text.search(/^<foldgate_/m))).trim();
    const call = hearing.history.calls.find((each) => each.id === id);
    const isCutOf = (whole: string) => {
      let [start, end] = [0, 0];
      while (start < own.length && own[start] === whole[start]) start++;
      while (start + end < own.length && own.at(-1 - end) === whole.at(-1 - end)) end++;
      const mark = own.slice(start, own.length - end);
      return own === whole || (start > 0 && mark.length > 0 && mark.length < 200);
    };
    const results = call ? [call.result, hearing.fold.cleared.get(call) ?? call.result] : [];
    const isReal = results.some((result) => isCutOf(result.trim()) || isCutOf(stripVTControlCharacters(result).trim()));
    const isFlagged = call?.isError && hearing.history.dialect === "messages";
    hearing.rule(
      "kept step",
      own,
      isReal ? isFlagged && "the step did not succeed" : "not the call's result",
      call?.result,
    );
  }
}
