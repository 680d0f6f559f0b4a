import { Command } from "commander";
import { withExamples } from "./command.ts";
import { withFilterFlags } from "./flags/filter.ts";
import { ignoringKubeconfigFlags } from "./flags/kubeconfig.ts";
import { parseCount } from "./flags/parsers.ts";
import { queueUrlPrefixOption, withStackFlags } from "./flags/stack.ts";
import type { RedriveFlags } from "./redrive/run.ts";

export function redriveCommand(): Command {
  const command = new Command("redrive")
    .summary("list dead letters with their reasons, and send chosen ones again")
    .description(
      "List the messages in the dead-letter queues, with their reasons. Given ids or --all, send those to their " +
        "functions again; each is deleted only after it was sent. Exits 1 if it lists any, or could not send one.",
    )
    .argument("[id...]", "a dead letter to send again, by the start of its id")
    .option("--all", "send every dead letter that the filters let through")
    .option("--discard", "with ids or --all: delete them, and send nothing");
  withFilterFlags(command)
    .option("--limit <count>", "read at most this many from each queue", parseCount(10_000), 1000)
    .addOption(queueUrlPrefixOption());
  withStackFlags(command).action(async (ids: string[], flags: RedriveFlags) =>
    (await import("./redrive/run.ts")).redrive(ids, { ...flags, queueUrlPrefix: prefixGivenTo(command) }),
  );
  return withExamples(
    ignoringKubeconfigFlags(command),
    "reknit redrive",
    "reknit redrive 3f2a9c1e",
    "reknit redrive --all --site paris --stack reknit-staging",
  );
}

/** A stack that is named on the command line wins over a prefix that was left in the environment. */
function prefixGivenTo(command: Command): string | undefined {
  const isTyped = (flag: string): boolean => command.getOptionValueSource(flag) === "cli";
  const { queueUrlPrefix } = command.opts<RedriveFlags>();
  if (!queueUrlPrefix || (!isTyped("stack") && !isTyped("region"))) return queueUrlPrefix;
  if (isTyped("queueUrlPrefix"))
    throw new Error("Give --queue-url-prefix, or --stack and --region, not both.");
  if (!isTyped("stack"))
    throw new Error(
      "REKNIT_QUEUE_URL_PREFIX names a stack already. Give --stack too, or leave out --region.",
    );
  return undefined;
}
