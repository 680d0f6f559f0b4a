import { Argument, type Command, Option } from "commander";
import { outputOption } from "../command.ts";
import type { Format } from "../output/structured.ts";
import { type KubeconfigFlags, withKubeconfigFlags } from "./kubeconfig.ts";
import { parseName } from "./parsers.ts";

/** The flags of a command that looks at a site once. */
export interface ScopeFlags extends KubeconfigFlags {
  namespace?: string;
  allNamespaces?: boolean;
  output: Format;
}

export function dumpArgument(): Argument {
  const help = "kubectl get -o yaml or json output, a cluster-info dump folder, or - (default: live)";
  return new Argument("[file...]", help);
}

export function withNamespaceFlags(command: Command, output: Option = outputOption()): Command {
  return withKubeconfigFlags(command)
    .option("-n, --namespace <name>", "the namespace (default: the context's)", parseName)
    .addOption(output);
}

export function withScopeFlags(command: Command, output?: Option): Command {
  return withNamespaceFlags(command, output).addOption(
    new Option("-A, --all-namespaces", "every namespace").conflicts("namespace"),
  );
}
