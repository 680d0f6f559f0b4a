import { Command, Option } from "commander";
import { outputOption, withExamples } from "./command.ts";
import { ignoringKubeconfigFlags } from "./flags/kubeconfig.ts";

export function crdCommand(): Command {
  const command = new Command("crd")
    .description("print the StatefulCluster CustomResourceDefinition")
    .addOption(outputOption(["yaml", "json"]))
    .addOption(new Option("-n, --namespace <name>").hideHelp())
    .action(printCrd);
  return withExamples(ignoringKubeconfigFlags(command), "reknit crd | kubectl apply -f -");
}

async function printCrd({ output }: { output: "yaml" | "json" }): Promise<void> {
  const { statefulClusterCrd } = await import("../shared/engines/crd.ts");
  const { structured } = await import("./output/structured.ts");
  process.stdout.write(structured(output, statefulClusterCrd()));
}
