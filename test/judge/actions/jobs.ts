// Real processes that outlast their calls: they are started, polled, stopped or left to end.
import { until } from "../../support/harness.ts";
import { hermes } from "../clients/hermes.ts";
import type { Job } from "../history.ts";
import type { Session } from "../session.ts";

async function launch(session: Session, command: string) {
  const process = session.workspace.start(command, session.directory, true);
  await until(() => process.output().endsWith("\n"));
  return process;
}

async function start(session: Session) {
  const { client, random } = session;
  const isTest = random.chance(0.3);
  const command = `${isTest ? "npm test -- --watch" : "npm run dev --"} ${random.mark()}`;
  // Hermes refuses a command that ends in an ampersand.
  const tool = client === hermes || random.chance(0.8) ? client.jobs : undefined;
  const job: Job = { id: "", isTest, command: tool ? command : `${command} > /dev/null 2>&1 & echo $!` };
  const process = await launch(session, job.command);
  const ran = tool ? undefined : await process.ended;
  const output = process.output();
  const exchange = ran ? client.shell(job.command, ran, session) : tool?.start(job, output, session);
  if (ran) job.id = output.trim();
  session.running.push({ job, process });
  if (exchange) session.record(exchange, { command: job.command, output, sightings: [{ job, isRunning: true }] });
}

export async function job(session: Session) {
  const { client, random, running } = session;
  if (running.length === 0 || (running.length < 3 && random.chance(0.3))) return start(session);
  const entry = random.pick(running);
  const { job, process } = entry;
  const seen = { sightings: [{ job, isRunning: true }] };
  const gone = { sightings: [{ job, isRunning: false }] };
  const isDetached = job.command.endsWith("$!");
  if (random.chance(0.35)) {
    if (isDetached) return session.shell(`kill -0 ${job.id}`, seen);
    const poll = client.jobs?.poll?.(job, process.output(), session);
    return poll && session.record(poll, { ...seen, output: process.output() });
  }
  running.splice(running.indexOf(entry), 1);
  if (isDetached) {
    job.outcomes = ["stopped"];
    return session.shell(`kill ${job.id}`, gone);
  }
  if (client.jobs?.stop && random.chance(0.3)) {
    await process.kill();
    job.outcomes = ["stopped", "failed"];
    return session.record(client.jobs.stop(job, session), gone);
  }
  const ran = await process.finish(random.pick([0, 2]), random.mark());
  job.outcomes = ran.code ? ["failed"] : [];
  const news = client.jobs?.end(job, ran, session);
  if (news && "result" in news) return session.record(news, { ...gone, output: ran.output });
  if (news?.role === "user") return session.turn(`I am waiting for ${random.saying()}.`, { ...news, ...gone });
  if (news) session.notices.push({ ...news, ...gone });
  return session.shell("ls", news ? {} : gone);
}

/** A command changes a file, hangs, and is ended by the client. */
export async function interrupt(session: Session) {
  const { client, random, directory } = session;
  if (!client.interruption) return;
  const path = session.file();
  const command = `sed -i '1i ${random.mark()}' ${session.word(path)}; npm run dev`;
  const { output } = await (await launch(session, command)).kill();
  const exchange = {
    ...client.shell(command, { output, code: 1, directory }, session),
    result: client.interruption(output),
  };
  session.record(exchange, { command, output, writes: [path], outcomes: ["stopped", "failed"] });
}
