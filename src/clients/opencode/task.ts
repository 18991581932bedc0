// The form in which opencode speaks of a sub-agent, both in a result and in a later message.

const OPENING = /^<task id="([\w-]{1,100})" state="(\w+)">\n(?:<summary>.*<\/summary>\n)?<task_(?:result|error)>\n/;

export function taskIn(text: string): { id: string; isRunning: boolean; report: string } | undefined {
  const [opening, id, state] = OPENING.exec(text) ?? [];
  if (!opening || !id) return undefined;
  const report = text.slice(opening.length).replace(/\n<\/task_(?:result|error)>\n<\/task>$/, "");
  return { id, isRunning: state === "running", report };
}
