// A path is absolute where the history says which directory it starts from, and else relative to the unnamed working
// directory. A `*` stands for any text that a shell would fill in, slashes included.
import { posix } from "node:path";
import { matches } from "../../base/patterns.ts";

/** A directory or a file of which nothing is known. */
export const ANYWHERE = "*";

/** A longer word is not compared with paths, and may name anything. */
const LONGEST_PATH = 1_000;
const ABSOLUTE = /^(?:[A-Za-z]:)?\//;
/** The start of a path that leads to an unnamed place. */
const UNNAMED_START = /^(?:(?:\.\.|~)(?:\/|$))+/;

export function isAbsolute(path: string): boolean {
  return ABSOLUTE.test(path);
}

/** Such a path may lead into the unnamed working directory. */
function startsOutside(path: string): boolean {
  return isAbsolute(path) || UNNAMED_START.test(path);
}

export function isNamed(path: string): boolean {
  return !path.includes(ANYWHERE);
}

export function baseName(path: string): string {
  return posix.basename(path);
}

/** `directory` is empty for the unnamed working directory. */
export function resolve(directory: string, written: string): string {
  const path = written.replaceAll("\\", "/");
  const joined = isAbsolute(path) || /^[~*]/.test(path) ? path : `${directory || "."}/${path}`;
  if (!isNamed(joined) && joined.includes("..")) return ANYWHERE;
  return posix.normalize(joined).replace(/(?<=.)\/$|^\.\/?$/, "");
}

/** Whether the two may be one file, though one of them starts from a directory that has no name here. */
export function mayBeSame(one: string, other: string): boolean {
  const endsIn = (whole: string, part: string): boolean =>
    !isAbsolute(part) &&
    [whole, part].some(startsOutside) &&
    `/${whole}`.endsWith(`/${part.replace(UNNAMED_START, "")}`);
  return one === other || endsIn(one, other) || endsIn(other, one);
}

/** Whether `target`, which may hold wildcards, may name the file at `path` or a folder above that file. */
export function mayCover(target: string, path: string): boolean {
  const covers = (pattern: string, file: string): boolean => matches(pattern, file) || matches(`${pattern}/*`, file);
  const rest = target.replace(UNNAMED_START, "");
  if (rest === "" || target.length > LONGEST_PATH || covers(target, path)) return true;
  if (!isAbsolute(target) && [target, path].some(startsOutside) && covers(`*/${rest}`, `/${path}`)) return true;
  if (isAbsolute(path) || !startsOutside(target)) return false;
  // A name without an extension may be that of the unnamed directory itself.
  if (!/[.*]/.test(baseName(target))) return true;
  const folders = target.split("/");
  return folders.some((_, at) => covers(folders.slice(at).join("/"), path.replace(UNNAMED_START, "")));
}
