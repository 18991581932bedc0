// Reads, edits and writes through a client's own tools, and a person's edit in an editor.
import { dirname } from "node:path";
import { type Edit, linesOf } from "../clients/client.ts";
import { code, codeLine } from "../project.ts";
import type { Session } from "../session.ts";
import { patch } from "./patch.ts";
import { isRefused } from "./refusal.ts";
import { readInShell } from "./shell.ts";

const targetOf = (session: Session, path: string) => ({ path, name: session.name(path), text: session.disk.get(path) });

export function read(session: Session) {
  const { client, random } = session;
  if (!client.read) return readInShell(session);
  const target = targetOf(session, random.chance(0.06) ? `${session.worktree}/absent.ts` : session.file());
  const offset = random.int(1, linesOf(target.text ?? "").length + 2);
  const range = random.chance(0.45) ? { offset, limit: random.int(1, 12) } : undefined;
  const exchange = client.read(target, range, session);
  session.opened.add(target.path);
  session.record(exchange, {
    reads: [target.path],
    outcomes: target.text === undefined || exchange.isError ? ["failed"] : [],
  });
}

/** The file's lines, if the model could edit them. Clients differ too much over carriage returns and huge files. */
export function editableLines(session: Session, path: string) {
  const text = session.disk.get(path) ?? "";
  const isEditable = text.trim() && text.length < 2_000 && !text.includes("\r");
  return isEditable && !session.history.additions.some((added) => text.includes(added)) ? linesOf(text) : undefined;
}

function chooseEdit(session: Session, lines: string[]): Pick<Edit, "old" | "fresh" | "all"> {
  const { random } = session;
  const at = random.pick(lines.flatMap((line, i) => (line.trim() ? [i] : [])));
  const [line, block] = [
    lines[at],
    lines
      .slice(at, at + 3)
      .join("\n")
      .trimEnd(),
  ];
  const fresh = () => codeLine(random).trimEnd();
  const edits = [
    { old: line, fresh: fresh() },
    { old: block, fresh: fresh() },
    { old: block, fresh: `${fresh()}\n${fresh()}\n${block}` },
    { old: line, fresh: "" },
    { old: `  absent(${random.mark()});`, fresh: fresh() },
    { old: `${" ".repeat(20)}${line.trim()}`, fresh: `${" ".repeat(20)}loose(${random.mark()});` },
    { old: /mark_\d+/.exec(line)?.[0] ?? line, fresh: random.mark() },
    { old: "limit", fresh: `limit_${random.mark()}`, all: random.chance(0.7) },
  ];
  return { all: false, ...random.pick(session.client.writesXml ? edits.slice(0, 5) : edits) };
}

export function edit(session: Session) {
  const { client, workspace } = session;
  if (!client.edit || (client.patch && session.random.chance(0.3))) return patch(session);
  const path = session.file();
  const lines = editableLines(session, path);
  if (!lines) return;
  const { after, ...exchange } = client.edit({ ...(targetOf(session, path) as Edit), ...chooseEdit(session, lines) });
  if (after !== undefined && isRefused(session, exchange, { writes: [path] })) return;
  if (after !== undefined) workspace.write(path, after);
  session.record(exchange, { writes: [path], outcomes: after === undefined ? ["failed"] : [] });
}

export function write(session: Session) {
  const { client, random } = session;
  if (!client.write) return patch(session);
  const file = session.file();
  const fails = random.chance(0.15);
  const path = fails ? `${file}/inner.ts` : random.pick([file, `${dirname(file)}/new${random.int(1, 3)}.ts`]);
  const content = code(random, 2).replace(/ +$/gm, "");
  const exchange = client.write(targetOf(session, path), content, fails);
  if (isRefused(session, exchange, { writes: [path] })) return;
  if (!fails) session.workspace.write(path, content);
  session.opened.add(path);
  session.record(exchange, { writes: [path], outcomes: fails ? ["failed"] : [] });
}

/** A person adds to one line, between two steps. The line numbers stay, so the judge can undo the change exactly. */
export async function editInEditor(session: Session) {
  const { client, random, workspace } = session;
  const path = session.file();
  const lines = editableLines(session, path);
  const at = lines?.findIndex((line) => line.includes("mark_")) ?? -1;
  if (!lines || at < 0) return;
  session.endStep();
  const added = ` /* ${random.mark()} */`;
  workspace.write(
    path,
    session.disk.get(path)?.replace(lines[at], () => lines[at] + added),
  );
  session.disk = workspace.snapshot();
  const notice = session.opened.has(path) && client.changeNotice?.(path, at + 1, lines[at] + added);
  if (notice) session.notices.push(notice);
  session.history.additions.push(added);
  const call = await session.shell("ls", { cause: "a person's change that the history shows" });
  if (notice) call.changed.push(path);
}
