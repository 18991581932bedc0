// Bundles the console into dist/console.js: a module of strings, which the Worker's own bundle takes in.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const target = `${root}dist/console.js`;

export async function buildConsole() {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ["src/console/main.tsx", "src/console/icon.svg"],
    entryNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    outdir: "dist",
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari18"],
    write: false,
  });
  const files = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
  const module = `export const files = ${JSON.stringify(files)};\n`;
  if (existsSync(target) && readFileSync(target, "utf8") === module) return;
  mkdirSync(`${root}dist`, { recursive: true });
  // Renamed into place, so that another build never reads half a file.
  writeFileSync(`${target}.${process.pid}`, module);
  renameSync(`${target}.${process.pid}`, target);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildConsole();
