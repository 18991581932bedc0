import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { packagePath } from "../package.ts";

interface Run {
  /** The folder that holds its wrangler.json. */
  folder: string;
  env?: Record<string, string>;
  input?: string;
  /** Return what it prints. Otherwise that goes to standard error, which leaves standard output to `--json`. */
  capture?: boolean;
}

/** Runs wrangler through the launcher, since it needs a newer Node than this command does. */
export async function wrangler(args: string[], { folder, env, input, capture }: Run): Promise<string> {
  const require = createRequire(import.meta.url);
  const bin = join(dirname(require.resolve("wrangler/package.json")), "bin/wrangler.js");
  const output = capture ? "pipe" : process.stderr;
  const child = spawn(process.execPath, [packagePath("scripts/node.mjs"), bin, ...args, "--config", "wrangler.json"], {
    cwd: folder,
    stdio: [input === undefined ? "inherit" : "pipe", output, output],
    env: { ...process.env, WRANGLER_HIDE_BANNER: "true", ...(capture && { FORCE_COLOR: "0" }), ...env },
  });
  child.stdin?.end(input);
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text: string) => (printed[name] += text));
  }
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`\`wrangler ${args.join(" ")}\` failed.\n${printed.stderr}`.trim());
  return printed.stdout;
}
