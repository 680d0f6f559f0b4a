import { Command } from "commander";
import { outputOption, withExamples } from "./command.ts";
import type { DiscoverFlags } from "./discover/run.ts";
import { dumpArgument, withScopeFlags } from "./flags/scope.ts";

export function discoverCommand(): Command {
  const command = new Command("discover")
    .summary("write StatefulClusters for the databases that are already there")
    .description(
      "Recognise database clusters by their labels, and print a StatefulCluster in observe mode " +
        "for each that has none. It changes nothing, and prints only the names and keys of Secrets.",
    )
    .addArgument(dumpArgument())
    .action(async (files: string[], flags: DiscoverFlags) =>
      (await import("./discover/run.ts")).printDiscovered(files, flags),
    );
  return withExamples(
    withScopeFlags(command, outputOption(["yaml", "json"])),
    "reknit discover -A",
    "reknit discover -n shop | kubectl apply -f -",
    "helm template db ./chart -f values.yaml | reknit discover -n shop -",
  );
}
