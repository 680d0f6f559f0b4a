import { Command } from "commander";
import type { AcknowledgementFlags } from "./acknowledge/run.ts";
import { withExamples } from "./command.ts";
import { type ScopeFlags, withNamespaceFlags } from "./flags/scope.ts";

export function acknowledgeCommand(): Command {
  const command = new Command("acknowledge")
    .summary("show the writes that a cluster has lost, and acknowledge that")
    .description(
      "Show the DataLost and WritesLost findings, ask, and acknowledge exactly those, which ends them and their pages. " +
        "It restores nothing. Exits 1 if you say no.",
    )
    .argument("<name>", "NAME or NAMESPACE/NAME")
    .option("--loss <id>", "acknowledge only the loss with this id")
    .option("-y, --yes", "do not ask")
    .action(async (name: string, flags: ScopeFlags & AcknowledgementFlags) =>
      (await import("./acknowledge/run.ts")).acknowledge(name, flags),
    );
  return withExamples(
    withNamespaceFlags(command),
    "reknit acknowledge cache -n shop",
    "reknit acknowledge cache -n shop --loss 3f9c2a7be01d4c55 --yes",
  );
}
