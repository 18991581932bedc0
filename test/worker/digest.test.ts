import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { DIGEST_LENGTH, digest } from "../../src/base/digest.ts";

const sha256 = (text: string) =>
  createHash("sha256").update(new TextEncoder().encode(text)).digest("base64url").slice(0, DIGEST_LENGTH);

it("hashes a text as its UTF-8, whatever was hashed before", async () => {
  const unit = fc.constantFrom("a", "é", "я", "中", "😀", "\0", "\ud83d", "\ude00");
  const text = fc.tuple(fc.string({ unit }), fc.constantFrom(1, 50, 9_000)).map(([each, times]) => each.repeat(times));
  await fc.assert(
    fc.property(text, (each) => {
      expect(digest(each)).toBe(sha256(each));
    }),
    { seed: 17, numRuns: 200 },
  );
});

it.each([43_690, 43_691, 65_537, 131_073])("hashes all of %i characters", (length) => {
  for (const unit of "aé中") expect(digest(unit.repeat(length))).toBe(sha256(unit.repeat(length)));
});
