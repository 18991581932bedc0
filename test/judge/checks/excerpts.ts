// Parts of files, against the disk.
//
// An excerpt must be true of the disk as the last folded call left it, since the model reads the tail's changes after
// the excerpt, or else of the disk at the request. Every change that a call made counts, whatever the command. Only a
// person's change that no folded read or notice has shown is undone before the comparison. An excerpt whose file
// "item N may have changed" must have been true until that item. A line may lack the spaces at its end where the client
// trimmed them off a command's output, since the model has never seen those.
import type { Hearing } from "../hearing.ts";
import { isPartOf, parsed, stringsIn, unescaped } from "../quote.ts";

const HEADER = /^(\[item \d+[^\n]*])\n/m;
const FORM =
  /^\[item (\d+)(?:, from line (\d+)|, (from what an edit put in|as a tool returned it|as a tool was given it)|, another part)?(?:; item (\d+) may have changed the file)?]$/;

const tidy = (text: string) => unescaped(text).replace(/\r$/gm, "");

/** The line numbers at which `excerpt` stands in `text`. A last line break may count as an empty line, as clients show it. */
function placesOf(excerpt: string, text: string) {
  const [wanted, lines] = [excerpt.split("\n"), tidy(text).split("\n")];
  return lines.flatMap((_, start) => (wanted.every((line, i) => lines[start + i] === line) ? start + 1 : []));
}

/** A folded read or notice before the index `end` has shown the text that a person added. */
function isShown({ layout, history, fold }: Hearing, path: string, added: string, end: number) {
  const noticeAt = history.items.findIndex(({ notice }) => notice?.includes(added));
  if (noticeAt >= 0)
    return noticeAt < end && !layout.bare.some(({ role, text }) => role === "system" && text.includes(added));
  const reads = layout.folded.filter((call) => !call.command && call.reads?.includes(path) && !fold.cleared.has(call));
  return reads.some(({ at, result }) => at < end && result.includes(added));
}

/** `doubtAt` is the index of the item from which the excerpt says that the file may have changed, or -1. */
function versionsOf(hearing: Hearing, path: string, doubtAt: number) {
  const { layout, history, fold } = hearing;
  const { calls } = history;
  const beforeDoubt = calls.filter(({ at }, i) => at <= doubtAt && (calls[i + 1]?.at ?? Infinity) >= doubtAt);
  const moments = [...beforeDoubt, layout.folded.at(-1), calls.findLast(({ at }) => at < fold.length)];
  const hidden = history.additions.filter(
    (added) => !isShown(hearing, path, added, doubtAt < 0 ? fold.length : doubtAt),
  );
  const undone = (text: string) => hidden.reduce((rest, added) => rest.replaceAll(added, ""), text);
  return moments.flatMap((call) => call?.disk.get(path) ?? []).flatMap((text) => [text, undone(text)]);
}

function faultOf(
  hearing: Hearing,
  paths: string[],
  doubtAt: number,
  excerpt: string,
  fits: (text: string) => boolean,
): [string, unknown] | [] {
  const versions = paths.flatMap((path) => versionsOf(hearing, path, doubtAt));
  if (versions.some(fits)) return [];
  const { folded } = hearing.layout;
  const lastTrue = folded.findLastIndex(({ disk }) =>
    paths.some((path) => disk.has(path) && fits(disk.get(path) ?? "")),
  );
  const next = lastTrue >= 0 && folded[lastTrue + 1];
  if (next) return [`stale after ${next.cause ?? (next.command ? "a command" : "an edit")}`, next.args];
  if (versions.length === 0) return ["no such file", paths];
  const places = versions.flatMap((text) => placesOf(excerpt, text));
  if (places.length > 0) return ["wrong line number", places];
  const strange = excerpt.split("\n").find((line) => !versions.some((text) => placesOf(line, text).length > 0));
  return strange === undefined ? ["lines that are not adjacent", versions[0]] : ["a line that the file lacks", strange];
}

function checkExcerpt(hearing: Hearing, name: string, form: RegExpExecArray, excerpt: string) {
  const [header, number, line, origin, doubt] = form;
  const claim = `${name} ${header}\n${excerpt}`;
  const paths = hearing.paths(name);
  if (origin?.startsWith("as a tool")) {
    const calls = hearing
      .calls(number)
      .filter(({ reads = [], writes = [] }) => [...reads, ...writes].some((path) => paths.includes(path)));
    const sources = calls.flatMap(({ args, result }) => (origin.includes("given") ? stringsIn(args) : [result]));
    const fault =
      calls.length === 0
        ? "the call names another file"
        : !sources.some((text) => isPartOf(excerpt, text)) && "not the tool's text";
    return hearing.rule("tool's text", claim, fault, sources);
  }
  const last = excerpt.slice(excerpt.lastIndexOf("\n") + 1);
  const trimmed = hearing.history.calls.flatMap(({ output = "", result }) => {
    const line = output.slice(output.trimEnd().lastIndexOf("\n") + 1).split("\n")[0];
    return last && line.trimEnd().endsWith(last) && !result.includes(`${last} `)
      ? line.slice(line.trimEnd().length)
      : [];
  });
  const fits = (text: string) => {
    if (origin) return tidy(text).includes(excerpt);
    const places = placesOf(excerpt, text).concat(trimmed.flatMap((spaces) => placesOf(excerpt + spaces, text)));
    return line ? places.includes(Number(line)) : places.length > 0;
  };
  // An edit after the doubt was made on the file as it was by then.
  const until = doubt ? Math.max(hearing.at(doubt), hearing.at(number)) : -1;
  const [fault, truth] = faultOf(hearing, paths, until, excerpt, fits);
  if (doubt && faultOf(hearing, paths, -1, excerpt, fits).length > 0)
    hearing.rule("doubt that came true", claim, false);
  const item = hearing.item(number);
  hearing.rule(
    doubt ? "excerpt with a doubt" : "excerpt",
    claim,
    fault ?? (item?.role !== "tool" && !item?.notice && "the item is no result"),
    truth,
  );
}

export function checkExcerpts(hearing: Hearing) {
  for (const line of hearing.lines("files")) {
    const file = /^file=(.+)$/.exec(line.attributes)?.[1];
    const name = file?.startsWith('"') ? parsed(file) : file;
    const [lead, ...pieces] = line.body.split(HEADER);
    if (line.tag !== "tool" || !name || lead.trim() || pieces.length === 0) {
      hearing.unparsed(line);
      continue;
    }
    for (let i = 0; i < pieces.length; i += 2) {
      const form = FORM.exec(pieces[i]);
      if (form) checkExcerpt(hearing, name, form, tidy(pieces[i + 1].replace(/\n$/, "")));
      else hearing.unparsed({ ...line, source: pieces[i] });
    }
  }
}
