// Patches of one or two files, through a tool or through the shell.
import { dirname } from "node:path";
import type { Patch } from "../clients/client.ts";
import { codex } from "../clients/codex.ts";
import { code, codeLine } from "../project.ts";
import type { Session } from "../session.ts";
import { editableLines } from "./files.ts";
import { isRefused } from "./refusal.ts";

/** One hunk. Codex applies a hunk where its lines first match, which need not be where the model meant. */
function update(session: Session, lines: string[]) {
  const { random } = session;
  const at = random.pick(lines.flatMap((line, i) => (line.trim() ? [i] : [])));
  const context = random.int(0, 2);
  const [above, below] = [lines.slice(Math.max(0, at - context), at), lines.slice(at + 1, at + 1 + context)];
  const old = random.chance(0.15) ? `  absent(${random.mark()});` : lines[at];
  const added = Array.from({ length: random.int(0, 3) }, () => codeLine(random));
  const sought = [...above, old, ...below];
  const matches = lines.flatMap((_, start) => (sought.every((line, i) => lines[start + i] === line) ? [start] : []));
  const signed = (sign: string, some: string[]) => some.map((line) => sign + line);
  return {
    hunk: ["@@", ...signed(" ", above), `-${old}`, ...signed("+", added), ...signed(" ", below)],
    after: `${lines.toSpliced(matches[0] + above.length, 1, ...added).join("\n")}\n`,
    missing: matches.length === 0 ? sought.join("\n") : undefined,
    isUnique: lines.join("\n").split(sought.join("\n")).length <= 2,
  };
}

/** Codex runs a patch with a command after it in a shell, where `apply_patch` may not be on the path. */
async function patchThenTest(session: Session, patch: Patch, apply: () => void, writes: string[]) {
  const command = `apply_patch <<'EOF'\n${patch.text}\nEOF\npytest -q`;
  if (patch.missing || session.random.chance(0.3)) return session.shell(command, { writes, isTest: true });
  apply();
  const ran = await session.workspace.start("pytest -q", session.directory).ended;
  const output = `${codex.patch?.(patch).result.split("Output:\n")[1]}${ran.output}`;
  const facts = { command, output, writes, isTest: true };
  session.record(codex.shell(command, { ...ran, output }, session), { ...facts, outcomes: ran.code ? ["failed"] : [] });
}

export function patch(session: Session) {
  const { client, random, disk, workspace } = session;
  const path = session.file();
  const lines = editableLines(session, path);
  if (!lines || !client.patch) return;
  const { hunk, after, missing, isUnique } = update(session, lines);
  if (!isUnique && client !== codex) return;
  const fresh = `${dirname(path)}/${random.mark().replace("mark_", "made")}.ts`;
  const [name, freshName] = [session.name(path), session.name(fresh)];
  const kind = random.pick([
    "update",
    "update",
    "update",
    "add",
    ...(client === codex && !missing ? ["move", "delete"] : []),
  ]);
  const files: Patch["files"] = [{ path, name, letter: "M", before: disk.get(path), after }];
  let body = [`*** Update File: ${name}`, ...hunk];
  if (kind === "add") {
    const content = code(random, 1);
    files.push({ path: fresh, name: freshName, letter: "A", after: content });
    body.push(`*** Add File: ${freshName}`, content.trimEnd().replace(/^/gm, "+"));
  } else if (kind === "move") {
    Object.assign(files[0], { path: fresh, name: freshName });
    body.splice(1, 0, `*** Move to: ${freshName}`);
  } else if (kind === "delete") {
    Object.assign(files[0], { letter: "D", after: undefined });
    body = [`*** Delete File: ${name}`];
  }
  const made = { text: ["*** Begin Patch", ...body, "*** End Patch"].join("\n"), files, missing };
  const writes = [path, ...files.map((file) => file.path)];
  const apply = () => {
    if (kind === "move") workspace.write(path, undefined);
    for (const file of files) workspace.write(file.path, file.after);
  };
  if (client === codex && random.chance(0.2)) return patchThenTest(session, made, apply, writes);
  const exchange = client.patch(made);
  if (!missing && isRefused(session, exchange)) return;
  if (!missing) apply();
  session.record(exchange, { writes, outcomes: missing ? ["failed"] : [] });
}
