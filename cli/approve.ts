import { Command } from "commander";
import type { ApprovalFlags } from "./approve/run.ts";
import { withExamples } from "./command.ts";
import { type ScopeFlags, withNamespaceFlags } from "./flags/scope.ts";

export function approveCommand(): Command {
  const command = new Command("approve")
    .summary("show the plan that waits for approval, and approve it")
    .description(
      "Show the plan that waits for approval, ask, and approve that exact plan. " +
        "The approval is used once, and lapses if the plan changes. Exits 1 if you say no.",
    )
    .argument("<name>", "NAME or NAMESPACE/NAME")
    .option("--plan <id>", "approve only the plan with this id")
    .option("-y, --yes", "do not ask; a plan that may lose data needs --plan too")
    .action(async (name: string, flags: ScopeFlags & ApprovalFlags) =>
      (await import("./approve/run.ts")).approve(name, flags),
    );
  return withExamples(
    withNamespaceFlags(command),
    "reknit approve orders -n shop",
    "reknit approve orders -n shop --plan 3f9c2a7be01d4c55 --yes",
  );
}
