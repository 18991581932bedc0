// A body past a limit is refused before it can take an isolate's 128 MB. Local workerd does not enforce that figure, so
// this reads the process's peak, which only Linux keeps.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { startServe } from "../../soak/serve.ts";
import { createTenant } from "../../support/process.ts";
import { createUpstream } from "../../support/upstream/index.ts";

const MIB = 2 ** 20;
const ALLOWED_MEBIBYTES = 128;
/** Processor time, which a busy machine does not stretch. A Worker has 30 s. */
const ALLOWED_CPU_MS = 10_000;

const filled = (opening: string, piece: string) =>
  `{"model":"main",${opening}${piece.repeat((31 * MIB) / piece.length)}`;
/** A gibibyte of spaces, as frames that a decoder reads one after another. */
const bomb = (compress: (bytes: Buffer) => Buffer) =>
  Buffer.concat(Array(16).fill(compress(Buffer.alloc(64 * MIB, " "))));

const BODIES: [string, () => string | Buffer, string, string?][] = [
  ["a gzip bomb", () => bomb(gzipSync), "over 32 MiB", "gzip"],
  ["a zstd bomb", () => bomb(zstdCompressSync), "over 32 MiB", "zstd"],
  ["31 MiB of nesting", () => filled('"messages":[{"content":', "["), "nested more than"],
  ["31 MiB of values", () => filled('"messages":[{"content":[', "{},"), "JSON values"],
  ["31 MiB of items", () => filled('"messages":[', '{"role":"user"},'), "at most 100000 items"],
  ["31 MiB of fields", () => filled("", '"a":0,'), "at most 1000 fields"],
  ["a string that never ends", () => filled('"messages":[{"content":"', "\\\\"), "the end of a string"],
];

it.runIf(process.platform === "linux").each(BODIES)(
  "refuses %s within bounds of memory and time",
  async (name, make, words, encoding) => {
    const home = mkdtempSync(join(tmpdir(), "foldgate-limits-"));
    const gateway = await startServe(home);
    onTestFinished(() => gateway.kill().then(() => rmSync(home, { recursive: true })));
    const t = await createTenant(gateway.send, createUpstream(), `${gateway.url}/never-called`);
    const peak = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${gateway.pid}/status`, "utf8"))?.[1]) / 1024;
    const cpu = () =>
      readFileSync(`/proc/${gateway.pid}/stat`, "utf8")
        .split(" ")
        .slice(13, 15)
        .reduce((all, ticks) => all + Number(ticks) * 10, 0);
    const before = { peak: peak(), cpu: cpu() };
    const response = await t.post("chat", make(), encoding ? { "content-encoding": encoding } : {});
    expect(await response.text()).toContain(words);
    console.log(`${name}: ${Math.round(peak() - before.peak)} MiB, ${cpu() - before.cpu} ms of CPU`);
    expect(peak() - before.peak).toBeLessThan(ALLOWED_MEBIBYTES);
    expect(cpu() - before.cpu).toBeLessThan(ALLOWED_CPU_MS);
  },
);
