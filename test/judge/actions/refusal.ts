// Calls that the user refuses, and that therefore have no effect.
import type { Exchange } from "../clients/client.ts";
import type { Facts } from "../history.ts";
import type { Session } from "../session.ts";

/** Now and then records the call as refused, and says so. */
export function isRefused(session: Session, exchange: Exchange, facts: Facts = {}, share = 0.12) {
  const { client, random } = session;
  if (!random.chance(share)) return false;
  const reason = random.chance(0.6) ? `Not yet, see to ${random.saying()} first` : undefined;
  const result = client.refusal?.(exchange, reason);
  if (!result) return false;
  const words = reason && result.includes(reason) ? reason : undefined;
  const isError = !client.isUnknown;
  // Nobody can know an unknown agent's refusal for one, so its call still names its files for writing.
  const writes = client.isUnknown ? facts.writes : undefined;
  session.record(
    { ...exchange, result, isError },
    { ...facts, writes, wouldWrite: facts.writes, words, outcomes: isError ? ["refused"] : ["refused", "failed"] },
  );
  return true;
}

export function refuseCommand(session: Session) {
  const { random, client, directory } = session;
  const path = session.file();
  const file = session.word(path);
  const command = random.pick([
    `rm ${file}`,
    `echo ${random.mark()} > ${file}`,
    "npm test",
    "git checkout -b unwanted",
    "cd src",
  ]);
  isRefused(
    session,
    client.shell(command, { output: "", code: 0, directory }, session),
    { command, writes: command.endsWith(file) ? [path] : [], isTest: command === "npm test" },
    1,
  );
}
