// When a request may go upstream again.
import { must } from "./promises.ts";
import { type Attempt, UNEXPLAINED } from "./provider.ts";

const isUnexplained = ({ text }: Attempt) => text.includes(UNEXPLAINED);

function causeOf(attempt: Attempt, index: number, attempts: Attempt[]) {
  const { status, text } = attempt;
  if (isUnexplained(attempt)) return attempts.slice(0, index).some(isUnexplained) ? "overflow" : "unexplained";
  if (status === undefined) return "connection";
  if (status !== 400) return undefined;
  if (text.includes("bound to a different")) return "binding";
  return /too long|context window/.test(text) ? "overflow" : undefined;
}

/** Each retry has a cause in the attempt before it, no cause counts twice, and the reply names the last. */
export function checkRetries(attempts: Attempt[], response: Response) {
  const causes = attempts.slice(0, -1).map(causeOf);
  const isJustified = causes.every((cause, index) => cause && causes.indexOf(cause) === index);
  must("kept", isJustified, `the request went upstream ${attempts.length} times, after: ${causes}`);
  const again = causes.indexOf("unexplained") + 1;
  const isSame = again === 0 || attempts[again].seen.raw === attempts[again - 1].seen.raw;
  must("stable", isSame, "one refusal with no reason has changed the request");
  const named = response.headers.get("x-foldgate-retry");
  const last = causes.at(-1);
  const isNamed = last ? named?.includes(last) || !response.ok : !named;
  must("transparent", isNamed, `the retries were for [${causes}], and the reply says ${named}`);
  return causes;
}
