// The tokens whose formats secretlint knows. Its engine is asynchronous, and obeys comments in the text that turn it
// off, so its rules are run directly.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { Range } from "./range.ts";

/** These report more or less than the secret, need a file, or repeat without bound. `shapes.ts` covers their secrets. */
const LEFT_OUT = /-(?:aws|basicauth|database-connection-string|filter-comments|gcp|npm|privatekey|slack)$/;

export function issuedTokens(content: string): Range[] {
  const found: Range[] = [];
  const context = {
    createTranslator: () => () => "",
    report: ({ range }: { range: Range }) => found.push(range),
  };
  for (const rule of rules) if (!LEFT_OUT.test(rule.meta.id)) rule.create(context, {}).file({ content });
  return found;
}
