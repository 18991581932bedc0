import { Argument, type Command, InvalidArgumentError } from "commander";
import { invalid } from "../../base/errors.ts";
import { type Connectable, KEY_VARIABLE } from "../../clients/client.ts";
import { CONNECTABLE } from "../../clients/index.ts";
import { addressCommand, examples, type Flags } from "../admin/command.ts";
import { gatewayUrl } from "../admin/target.ts";
import { note, show } from "../output.ts";

/** The name goes into TOML, YAML, JSON and shell as it is. */
function modelName(text: string): string {
  if (/^~?\w[\w./:@+[\]-]*$/.test(text)) return text;
  throw new InvalidArgumentError("Expected letters, digits and . / : @ + - _ [ ], or ~ at the start");
}

function placeIn(file: string | undefined): string {
  if (!file) return "";
  return file.endsWith(".json") ? `, merged into ${file}` : `, at the top of ${file}`;
}

function subscriptionNote(preset: string): string {
  return (
    `\nThe tenant needs the subscription as an upstream: \`foldgate upstream set ${preset} ${preset}\`.\n` +
    "Your login passes through the gateway, so use only one that you run yourself."
  );
}

export function addConnect(program: Command): void {
  addressCommand(program, "connect", "Print a client's configuration for this gateway")
    .addArgument(new Argument("<client>", "the client").choices(CONNECTABLE.map(({ name }) => name)))
    .option("-m, --model <model>", "the model that the agent should use", modelName)
    .option("--subscription", "keep the ChatGPT or Claude login, for a gateway of your own")
    .addHelpText(
      "after",
      examples("connect codex --model deepseek/deepseek-v4-pro", "connect claude --url https://HOST"),
    )
    .action((client: string, flags: Flags & { model?: string; subscription?: boolean }) => {
      const { title, setUp } = CONNECTABLE.find(({ name }) => name === client) as Connectable;
      const subscription = flags.subscription ? setUp.subscription : undefined;
      if (flags.subscription && !subscription) {
        const able = CONNECTABLE.flatMap((one) => (one.setUp.subscription ? [one.name] : []));
        throw invalid(`--subscription is for ${able.join(" and ")}.`);
      }
      const text = (subscription ?? setUp).text(gatewayUrl(flags.url), flags.model);
      if (!flags.json) note(`${title}${placeIn(setUp.file)}:\n`);
      show(flags, { client, file: setUp.file ?? null, key_variable: KEY_VARIABLE, text }, () => text);
      if (!flags.json) note(`\nExport ${KEY_VARIABLE} first: \`foldgate key create NAME\` makes a key.\n${setUp.note}`);
      if (!flags.json && subscription) note(subscriptionNote(subscription.preset));
      if (!flags.json && setUp.recall) note(`For the recall tool, run:\n${setUp.recall(gatewayUrl(flags.url))}`);
    });
}
