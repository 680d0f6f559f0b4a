import { Command } from "commander";
import { incidentIdSchema } from "../shared/fleet/incidents/id.ts";
import { outputOption, withExamples } from "./command.ts";
import { type ClusterPattern, parseCluster } from "./flags/filter.ts";
import { withKubeconfigFlags } from "./flags/kubeconfig.ts";
import { parseCount, parsedBy, parseName, repeated } from "./flags/parsers.ts";
import { withServerFlags } from "./flags/server.ts";
import type { IncidentsFlags } from "./incidents/run.ts";

export function incidentsCommand(): Command {
  const command = new Command("incidents")
    .summary("list a cluster's incidents, or tell one from cause to heal")
    .description(
      "List a cluster's faults and switchovers, newest first, from the chart, an API or a journal file. " +
        "With an id, tell that one, or print it as a postmortem's draft or a recording for reknit replay.",
    )
    .argument(
      "[cluster]",
      "NAME, NAMESPACE/NAME or SITE/NAMESPACE/NAME; with --journal, all by default",
      parseCluster,
    )
    .argument("[id]", "one incident", parsedBy(incidentIdSchema))
    .option(
      "--journal <file>",
      "read this journal or recording; repeat it for more, oldest first",
      repeated(String),
    )
    .option("-n, --namespace <name>", "the cluster's namespace", parseName)
    .option("--site <name>", "the cluster's site", parseName);
  withKubeconfigFlags(command)
    .option("--release-namespace <name>", "the namespace that the chart is installed in", parseName)
    .option("--release <name>", "the chart's release (default: the only one)", parseName);
  withServerFlags(command, "journal", "release", "releaseNamespace")
    .option("--limit <count>", "list at most this many of the latest", parseCount(10_000), 20)
    .addOption(outputOption(["text", "json", "yaml", "markdown", "recording"]))
    .action(async (cluster: ClusterPattern | undefined, id: string | undefined, flags: IncidentsFlags) =>
      (await import("./incidents/run.ts")).incidents(cluster, id, flags),
    );
  return withExamples(
    command,
    "reknit incidents shop/cache",
    "reknit incidents shop/cache --server https://reknit.example.com",
    "reknit incidents --journal reknit.jsonl -o json",
    "reknit incidents shop/cache 20260301-020455-120 --journal reknit.jsonl -o markdown > postmortem.md",
    "reknit incidents shop/cache 20260301-020455-120 --journal reknit.jsonl -o recording | reknit replay -",
  );
}
