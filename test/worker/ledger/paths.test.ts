// Two spellings of one file must never be taken for two files that cannot be the same.
import { posix } from "node:path";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { mayBeSame, mayCover, resolve } from "../../../src/compaction/ledger/paths.ts";
import { runs } from "../faults/runs.ts";

const names = (minLength: number) =>
  fc.array(fc.constantFrom("a", "b", "ab", "文 書", "a.ts"), { minLength, maxLength: 3 });
const absolute = names(1).map((all) => `/${all.join("/")}`);
const relative = fc
  .tuple(fc.constantFrom("", "./", "../", "../../", "a/../", "a//"), names(1))
  .map(([start, all]) => start + all.join("/"));

it("resolves a path as the file system does, whichever slashes it has", async () => {
  await fc.assert(
    fc.property(absolute, fc.oneof(relative, absolute), (directory, path) => {
      const real = posix.resolve(directory, path);
      expect([path, path.replaceAll("/", "\\"), `${path}/`].map((each) => resolve(directory, each))).toEqual([
        real,
        real,
        real,
      ]);
    }),
    runs(200),
  );
});

it("takes a path from an unnamed directory for the file that it leads to, and lets its folders cover that file", async () => {
  await fc.assert(
    fc.property(absolute, relative, (directory, path) => {
      const [real, written] = [posix.resolve(directory, path), resolve("", path)];
      expect([mayBeSame(real, written), mayBeSame(written, real)]).toEqual([true, true]);
      for (const [target, file] of [
        [real, written],
        [written, real],
      ]) {
        const folder = posix.dirname(target);
        // Nothing says that an absolute folder is the unnamed directory itself.
        const named = /[^./]\//.test(written) || target === written ? [folder] : [];
        const targets = [target, `${folder}/*`, ...named].map((each) => resolve("", each));
        expect(
          targets.filter((each) => !mayCover(each, file)),
          file,
        ).toEqual([]);
      }
    }),
    runs(300),
  );
});

it("takes a path that leaves the unnamed directory and comes back for the same file", async () => {
  await fc.assert(
    fc.property(fc.constantFrom("..", "../..", "~"), absolute, names(1), (start, directory, rest) => {
      const [short, long] = [rest.join("/"), `${start}${directory}/${rest.join("/")}`];
      expect([
        mayBeSame(short, long),
        mayBeSame(long, short),
        mayCover(long, short),
        mayCover(short, long),
      ]).not.toContain(false);
    }),
    runs(200),
  );
});

it("tells absolute paths apart, and files whose names only end alike", async () => {
  await fc.assert(
    fc.property(absolute, absolute, (one, other) => {
      expect(mayBeSame(one, other)).toBe(one === other);
      expect(mayCover(one, other)).toBe(`${other}/`.startsWith(`${one}/`));
      expect([mayBeSame(`${one}/data.ts`, "a.ts"), mayCover("ta.ts", `${one}/data.ts`)]).toEqual([false, false]);
    }),
    runs(200),
  );
});
