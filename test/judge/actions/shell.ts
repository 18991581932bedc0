// Shell commands that read files, change them, test them and move between folders.
import { basename, dirname } from "node:path";
import type { Facts } from "../history.ts";
import { codeLine, FOLDERS } from "../project.ts";
import { isInside, type Session, worktreeOf } from "../session.ts";

/** The folder nearest to a file that no action removes. */
function folderOf(session: Session, path: string) {
  const tree = worktreeOf(path, session.history.worktrees);
  return FOLDERS.map((folder) => `${tree}/${folder}`).find((folder) => isInside(path, folder)) ?? tree;
}

/** Runs a command in the working directory, or in `folder` by one of the ways to get there. */
export function runIn(session: Session, folder: string, build: (from: string) => [string, Facts], share = 0.2) {
  const { random, client } = session;
  if (!random.chance(share)) return session.shell(...build(session.directory));
  const [command, facts] = build(folder);
  if (client.takesWorkdir && random.chance(0.5)) return session.shell(command, facts, folder);
  const cd = `cd ${session.word(folder)} && ${command}`;
  return session.shell(command.includes("\n") || random.chance(0.6) ? cd : `(${cd})`, facts);
}

export function readInShell(session: Session) {
  const { random } = session;
  const [path, other] = [session.file(), session.file()];
  return runIn(session, folderOf(session, path), (from) => {
    const [file, second] = [session.word(path, from), session.word(other, from)];
    const [n, m] = [random.int(1, 6), random.int(9, 14)];
    const plain = [`cat ${file}`, `sed -n '${n},${m}p' ${file}`, `nl -ba ${file} | sed -n '${n},${m}p'`];
    const one = [
      `cat -n ${file}`,
      `nl ${file}`,
      `head -n ${n} ${file}`,
      `head -${m} ${file} | tail -${n}`,
      `head -c 70 ${file}`,
      `tail -n ${n} ${file}`,
      `tail -n +${n} ${file}`,
      `sed -n '${n},${n + 1}p;${m},${m + 2}p' ${file}`,
      `sed -n -e '${m},${m + 2}p' -e '${n},${n + 1}p' ${file}`,
      `sed -n '${n},${n + 2}p;${n + 1},${m}p' ${file}`,
      `nl -ba ${file} | sed -n '${n},${n + 1}p;${m},$p'`,
      `sed -n '/limit/p' ${file}`,
      `sed 's/limit/bound/' ${file}`,
      `cat -s ${file}`,
      `cat ${file} | sort`,
      `cat < ${file}`,
      `cat ${file} | grep -v limit`,
      `grep -n mark_ ${file}`,
      `grep -n absent ${file}`,
      `cat absent.ts ${file}`,
      `cat absent.ts 2>/dev/null || cat ${file}`,
      `echo start; cat ${file}; echo end`,
      `cat ${file} && pwd`,
    ];
    const two = [
      `cat ${file} ${second}`,
      `head -n ${n} ${file} ${second}`,
      `sed -n '1,${m}p' ${file} ${second}`,
      `sed -n '1,${m}p' ${file} && sed -n '${n},40p' ${second}`,
      `cat ${file}; echo ---; cat ${second}`,
    ];
    const forms = random.pick([plain, plain, one, one, two]);
    return [random.pick(forms), { reads: forms === two ? [path, other] : [path] }];
  });
}

export function changeInShell(session: Session) {
  const { random } = session;
  const [path, other] = [session.file(), session.file()];
  const folder = dirname(path);
  return runIn(session, folderOf(session, path), (from) => {
    const [file, second, near] = [path, other, folder].map((each) => session.word(each, from));
    const mark = random.mark();
    const swap = `'s/limit/limit_${mark}/'`;
    const copy = `${folder}/copy${random.int(1, 3)}.ts`;
    const legacy = `${worktreeOf(path, session.history.worktrees)}/legacy`;
    const named = (command: string, ...more: string[]): [string, Facts] => [
      command,
      { writes: [path, ...more], reads: [path] },
    ];
    const wide = (command: string): [string, Facts] => [command, { writes: [folder, `${folder}/*.ts`] }];
    const opaque = (command: string): [string, Facts] => [command, { cause: "a script that names no file" }];
    const forms: [string, Facts][] = [
      named(`sed -i ${swap} ${file}`),
      named(`sed -i.bak -e '1i ${mark}' ${file}`, `${path}.bak`),
      named(`sed --in-place 2d ${file} && cat ${file}`),
      named(`cat ${file} && sed -Ei ${swap} ${file}`),
      named(`sed -i ${swap} ${file} && false`),
      named(`false && sed -i ${swap} ${file}`),
      named(`perl -pi -e ${swap} ${file}`),
      named(`echo ${mark} > ${file}`),
      named(`printf '%s\\n' ${mark} >> ${file}`),
      named(`cat > ${file} <<'EOF'\n${codeLine(random)}\n\n${codeLine(random)}\nEOF`),
      named(`cat >> ${file} <<'EOF'\n${codeLine(random)}\nEOF`),
      named(`cat <<EOF > ${file}\n${mark} limit $((6 * 7))\nEOF`),
      named(`echo ${mark} | tee ${file}`),
      named(`{ echo ${mark}; cat ${file}; } > next.tmp && mv next.tmp ${file}`, `${from}/next.tmp`),
      named(`sort -o ${file} ${file}`),
      named(`truncate -s 40 ${file}`),
      named(`mv ${file} ${session.word(copy, from)}`, copy),
      named(`rm -f ${file}`),
      named(`target=${file}; sed -i ${swap} "$target"`),
      named(`bash -c "sed -i ${swap} ${file}"`),
      named(`echo "$(sed -i ${swap} ${file})done"`),
      named(`if [ -f ${file} ]; then sed -i 1d ${file}; fi`),
      named(`for f in ${file} ${second}; do sed -i ${swap} "$f"; done`, other),
      named(`node -e "const p = process.argv[1]; fs.writeFileSync(p, '${mark}\\n' + fs.readFileSync(p))" ${file}`),
      named(`node <<'EOF'\nrequire("fs").writeFileSync("${session.name(path, from)}", "${mark}\\n");\nEOF`),
      named(`npx prettier --write ${file}`),
      [`cp ${second} ${file}`, { writes: [path], reads: [other] }],
      [`cp ${second} ${near}`, { writes: [folder, `${folder}/${basename(other)}`], reads: [other] }],
      [`sed -i ${swap} ${file} && pytest -q`, { writes: [path], reads: [path], isTest: true }],
      [`rm -r ${session.word(legacy, from)}`, { writes: [legacy] }],
      wide(`sed -i ${swap} ${near}/*.ts`),
      wide(`for f in ${near}/*.ts; do echo ${mark} > "$f"; done`),
      wide(`ls ${near}/*.ts | xargs -d '\\n' sed -i ${swap}`),
      wide(`find ${near} -name '*.ts' -exec sed -i ${swap} {} +`),
      wide(`npx prettier --write ${near}`),
      opaque(`bash ${session.word(`${session.worktree}/.bump.sh`, from)}`),
      opaque("npm run format"),
    ];
    return random.pick(forms);
  });
}

export function test(session: Session) {
  const commands = [
    "npm test",
    "pytest -q",
    "uv run pytest -q",
    "go test ./...",
    "cargo test",
    "npm test 2>&1 | tail -5",
  ];
  return runIn(session, `${session.worktree}/packages/api`, () => [session.random.pick(commands), { isTest: true }]);
}

/** Each of these commands could be taken for a run of tests. */
export function lint(session: Session) {
  const commands = [
    "uv run ruff check src tests",
    "npx eslint test",
    "npm run lint",
    "go vet ./test",
    "echo npm test",
    "test -d src",
  ];
  return session.shell(session.random.pick(commands));
}

export function changeDirectory(session: Session) {
  const { random, history } = session;
  const tree = random.pick(history.worktrees);
  const cd = `cd ${session.word(random.chance(0.4) ? tree : `${tree}/${random.pick(FOLDERS)}`)}`;
  return session.shell(random.pick([cd, cd, `${cd} && ls`, `${cd} && false`, `(${cd})`, "cd absent"]));
}

/** Long output, which brings the next fold nearer. */
export function build(session: Session) {
  return session.shell(`make UNITS=${Math.min(380, session.history.trigger / 25)} ${session.random.mark()}`);
}
