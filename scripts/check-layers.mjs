// Holds src/ to the rules of docs/architecture.md: imports point down, in no circle, and the middle names no one
// and has no client's wording.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { CLIENTS } from "../src/clients/index.ts";

const LAYERS =
  "index.ts cli console routes gateway responses threads tenants summarizer recall providers items clients dialects compaction policy sealing base".split(
    " ",
  );
const NEUTRAL = ["gateway", "threads", "compaction"];
/** What a neutral layer may not import: a single profile, record or dialect. */
const PARTICULAR =
  /^(?:clients.(?!client|index|sender|identify|events)|providers.records|dialects.(?:openai|\w+[\\/]))/;
/** Nor mention. `notify_codex` is a field of the public policy, and a table is named `responses`. */
const NAMES =
  /(?<!notify_)codex|claude|hermes|open-?(?:ai|router|code)|anthropic|deepseek|gemini|llama|gpt-|(?<!toColumns\(db, )["'`](?:chat|responses|messages)["'`]/i;

const source = fileURLToPath(new URL("../src", import.meta.url));
const layerOf = (path) => path.split(sep)[0];
const depth = (path) => LAYERS.indexOf(layerOf(path));
const files = readdirSync(source, { recursive: true }).filter((path) => /(?<!\.d)\.tsx?$/.test(path));
const texts = new Map(files.map((file) => [file, readFileSync(join(source, file), "utf8")]));

const records = [...texts].filter(([file]) => /^(?:clients|providers.records)/.test(file));
const listed = records.flatMap(([, text]) => [...text.matchAll(/^ {2}name: "([\w-]+)"/gm)].map(([, name]) => name));
const LISTED = new RegExp(`\\b(?:${listed.join("|")})\\b`, "i");

/** A client's wording: its tools' names but for plain words, its tags, and runs of four words from its marks. */
const withoutComments = (text) => text.replace(/^\s*(?:\/\/|\/?\*|import ).*$/gm, "");
const tables = [...texts].filter(([file]) => /^clients.(?!events)[\w-]+[\\/]/.test(file));
const marks = tables.map(([, text]) => withoutComments(text)).join("\n");
const wording = new Set([
  ...CLIENTS.flatMap(({ tools = {} }) => Object.keys(tools).filter((name) => /^\w*[a-z][A-Z_]\w+$/.test(name))),
  ...marks.match(/(?<=<)[a-z]+[_-][\w-]+|\b(?!const )[A-Za-z][a-z]+(?: [a-z]+){3}/g),
]);
const WORDING = new RegExp(`\\b(?:${[...wording].join("|")})\\b`);

function importsOf(file, pattern = /(?:from |import\(?\s*)"(\.[^"]+)"/g) {
  return [...(texts.get(file) ?? "").matchAll(pattern)].map(([, path]) => join(dirname(file), path));
}

function layerFaults(file) {
  if (depth(file) < 0) return [`src/${file} is in no layer`];
  const neutral = NEUTRAL.includes(layerOf(file));
  const wrong = importsOf(file).filter(
    (to) => (depth(to) >= 0 && depth(to) < depth(file)) || (neutral && PARTICULAR.test(to)),
  );
  const text = texts.get(file);
  const name = neutral && (NAMES.exec(text) ?? LISTED.exec(text) ?? WORDING.exec(withoutComments(text)))?.[0];
  return [...wrong.map((to) => `src/${file} imports src/${to}`), ...(name ? [`src/${file} names ${name}`] : [])];
}

/** Imports of types alone leave nothing in the bundle, and may go round. */
const cleared = new Set();
function circles(file, path = []) {
  if (path.includes(file)) return [`A circle: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`];
  if (cleared.has(file)) return [];
  const found = importsOf(file, /^(?:import|export) (?!type )[^;]*? from "(\.[^"]+)"/gm).flatMap((to) =>
    circles(to, [...path, file]),
  );
  cleared.add(file);
  return found;
}

const faults = files.flatMap((file) => [...layerFaults(file), ...circles(file)]);
console.log(faults.join("\n") || `All ${files.length} files keep to their layers.`);
process.exitCode = faults.length > 0 ? 1 : 0;
