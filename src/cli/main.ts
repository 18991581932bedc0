#!/usr/bin/env node
import { Command } from "commander";
import { serve } from "./serve/index.ts";

const program = new Command("foldgate");
program.command("serve").option("--json").action(serve);
await program.parseAsync().catch((error: Error) => {
  console.error(`foldgate: ${error.message}`);
  process.exitCode = 1;
});
