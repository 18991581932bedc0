// The lists of files and of names, the plan and the to-do list.
import { stripVTControlCharacters } from "node:util";
import type { Hearing } from "../hearing.ts";
import type { Call } from "../history.ts";
import { parsed, quotes, stringsIn } from "../quote.ts";
import { isInside } from "../session.ts";

/** A JSON string, as a group of a regular expression. */
export const STRING = String.raw`("(?:[^"\\]|\\.)*")`;

/** The paths in a list with commas, where some are JSON strings. */
export const namesIn = (list = "") =>
  list.split(", ").flatMap((name) => (name === "" || name === "…" ? [] : (parsed(name) ?? name)));

/** One of the calls changed the file, which may be given by the end of its path, or a file in that folder. */
export function changes(hearing: Hearing, calls: Call[], name: string) {
  const fits = (path: string) =>
    path.endsWith(`/${name}`) || hearing.paths(name).some((meant) => isInside(path, meant));
  return calls.some(({ changed }) => changed.some(fits));
}

export function checkFileLists(hearing: Hearing) {
  const past = hearing.history.calls.filter(({ at }) => at < hearing.fold.length);
  for (const section of ["changed", "read"] as const) {
    const listed = new Set<string>();
    for (const line of hearing.lines(section)) {
      const [, given, perhaps] = /^- (.+?)( \(perhaps(?: removed)?\))?$/.exec(line.source) ?? [];
      if (!given) {
        hearing.unparsed(line);
        continue;
      }
      const isTrue = (path: string) =>
        past.some((call) => {
          const { changed, reads = [], command, disk } = call;
          // A refusal that the client has cleared is not known for one.
          const writes = (hearing.fold.cleared.has(call) && call.wouldWrite) || call.writes || [];
          if (section === "read") return reads.includes(path) && (disk.has(path) || changed.includes(path));
          return (
            changed.some((file) => isInside(file, path)) ||
            (perhaps && (command || hearing.history.client.isUnknown) && writes.includes(path))
          );
        });
      const meant = hearing.paths(given.startsWith('"') ? (parsed(given) ?? given) : given).filter(isTrue);
      const fresh = meant.find((path) => !listed.has(path));
      const untrue = perhaps ? "no command named it for writing" : `it was not ${section}`;
      const isRemoval = ({ command = "" }: Call) => /\b(?:rm|mv) /.test(command);
      const stays = perhaps?.includes("removed") && !past.some(isRemoval) && "no command was to remove it";
      hearing.rule(`file ${section}`, line.source, meant.length === 0 ? untrue : stays || (!fresh && "listed twice"));
      if (fresh) listed.add(fresh);
    }
  }
}

export function checkPlan(hearing: Hearing) {
  const latest = hearing.layout.folded.findLast(({ plan, outcomes }) => plan && !outcomes?.includes("refused"));
  for (const line of hearing.lines("plan")) {
    const [, number, text] = new RegExp(`^- item (\\d+): ${STRING}$`).exec(line.source) ?? [];
    if (!text) {
      hearing.unparsed(line);
      continue;
    }
    const call = hearing.calls(number).find(({ plan }) => quotes(JSON.parse(text), plan));
    const wrong = call?.outcomes?.includes("refused")
      ? "it was rejected"
      : call
        ? "a later plan stands"
        : "the item is not that plan";
    hearing.rule("plan", line.source, (!call || call !== latest) && wrong, latest?.plan);
  }
}

export function checkTodos(hearing: Hearing) {
  const todos = hearing.layout.folded.findLast((call) => call.todos)?.todos ?? [];
  for (const line of hearing.lines("todos")) {
    const [, id, status, text] = new RegExp(`^- (?:#(\\S+) )?\\[(\\w+)] ${STRING}$`).exec(line.source) ?? [];
    if (!text) {
      hearing.unparsed(line);
      continue;
    }
    const todo = todos.find((each) => quotes(JSON.parse(text), each.text));
    const differs = todo?.status !== status ? "wrong status" : id && todo.id && id !== todo.id && "wrong id";
    hearing.rule("to-do", line.source, todo ? differs : "not on the list", todos);
  }
}

/** Each word that holds a digit, a dot or an underscore must have been in the history, where no colour code counts. */
export function checkNames(hearing: Hearing) {
  const { history, fold } = hearing;
  const texts = history.items
    .slice(0, fold.length)
    .flatMap(({ words, notice, calls = [] }) => [
      words,
      notice,
      ...calls.flatMap(({ name, args, result, output }) => [
        name,
        JSON.stringify(args),
        ...stringsIn(args),
        result,
        output,
      ]),
    ]);
  const seen = stripVTControlCharacters(texts.join("\n"));
  for (const { source } of hearing.lines("names")) {
    for (const name of source.match(/\w[\w.]*\w/g)?.filter((word) => /[\d._]/.test(word)) ?? [])
      hearing.rule("name", name, !seen.includes(name) && "it was never seen");
  }
}
