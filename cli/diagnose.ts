import { Command } from "commander";
import { withExamples } from "./command.ts";
import { dumpArgument, type ScopeFlags, withScopeFlags } from "./flags/scope.ts";

export function diagnoseCommand(): Command {
  const command = new Command("diagnose")
    .summary("say what is wrong and what Reknit would do, changing nothing")
    .description(
      "Say what is wrong and what Reknit would do, changing nothing. It needs nothing installed: " +
        "with no StatefulCluster, it recognises clusters by their labels. " +
        "Exits 1 if it finds a fault or plans an action, and 2 if it cannot check.",
    )
    .addArgument(dumpArgument())
    .action(async (files: string[], flags: ScopeFlags) =>
      (await import("./diagnose/run.ts")).diagnose(files, flags),
    );
  return withExamples(
    withScopeFlags(command),
    "reknit diagnose -n shop",
    "kubectl get stc,all,pvc,events -n shop -o yaml | reknit diagnose -",
    "reknit diagnose cluster-dump/ -o json",
  );
}
