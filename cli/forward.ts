import { Command } from "commander";
import { withExamples } from "./command.ts";
import { examplePrefix, queueUrlPrefixOption } from "./flags/stack.ts";
import { siteOption, withWatchFlags } from "./flags/watch.ts";
import type { ForwardFlags } from "./forward/run.ts";

export function forwardCommand(): Command {
  const command = new Command("forward")
    .description("watch a site and send its events to SQS")
    .addOption(siteOption().env("REKNIT_SITE").makeOptionMandatory())
    .addOption(queueUrlPrefixOption().makeOptionMandatory())
    .action(async (flags: ForwardFlags) => (await import("./forward/run.ts")).forward(flags));
  return withExamples(
    withWatchFlags(command),
    `reknit forward --site paris --queue-url-prefix ${examplePrefix}`,
  );
}
