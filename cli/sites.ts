import { Argument, Command, Option } from "commander";
import { eksNameSchema, serverUrlSchema, siteRoleSchema } from "../shared/adapters/aws/sites/record.ts";
import { withExamples } from "./command.ts";
import { withKubeconfigFlags } from "./flags/kubeconfig.ts";
import { distinct, parsedBy, parseName } from "./flags/parsers.ts";
import { queueUrlPrefixOption, stackCommand, type StackFlags } from "./flags/stack.ts";
import type { AddFlags } from "./sites/add.ts";
import { imageSchema, principalSchema } from "./sites/flags.ts";
import type { TokenFlags } from "./sites/token.ts";

export function siteCommand(): Command {
  const subcommands = [addCommand(), tokenCommand(), checkCommand(), listCommand(), removeCommand()];
  return stackCommand("site", "register the Kubernetes clusters that the AWS stack heals", subcommands);
}

function addCommand(): Command {
  const command = withKubeconfigFlags(aboutOneSite("add"))
    .summary("register a site, and print its helm install line")
    .description(
      "Register a site, and print its helm install line. Its address comes from the kubeconfig. " +
        "With no --eks-role, the functions sign in with a token: store it afterwards with `reknit site token`.",
    )
    .requiredOption(
      "--sender <arn|id>",
      "the IAM role or user that the forwarder sends as",
      parsedBy(principalSchema),
    )
    .option(
      "--operator <arn|id>",
      "a role or user that may redrive and replay; repeat it for more",
      distinct(parsedBy(principalSchema)),
    )
    .option("--eks-role <arn>", "the role that the functions sign in to EKS with", parsedBy(siteRoleSchema))
    .option("--eks-cluster <name>", "the cluster's name in EKS", parsedBy(eksNameSchema))
    .option(
      "-n, --namespace <name>",
      "look after only this namespace; repeat it for more (default: all)",
      distinct(parseName),
    )
    .addOption(
      new Option("--server <url>", "the API server's address, in place of a kubeconfig")
        .argParser(parsedBy(serverUrlSchema))
        .conflicts(["kubeconfig", "context"]),
    )
    .option("--certificate-authority <file>", "with --server: its CA, unless that is a public one")
    .option("--tls-server-name <name>", "with --server: the name in its certificate, if that differs")
    .option("--replace", "replace the whole registration, if the name is taken")
    .option("--image <repository[:tag]>", "for the helm line: your image of Reknit", parsedBy(imageSchema))
    .option("--irsa", "for the helm line: the forwarder gets its role by IRSA, not Pod Identity")
    .addOption(queueUrlPrefixOption())
    .action(async (name: string, flags: AddFlags) => (await import("./sites/add.ts")).addSite(name, flags));
  return withExamples(
    command,
    "reknit site add lyon --sender arn:aws:iam::111122223333:user/reknit-forwarder-lyon -n shop",
    "reknit site add paris --sender arn:aws:iam::111122223333:role/reknit-forwarder-paris \\",
    "  --eks-cluster prod --eks-role arn:aws:iam::111122223333:role/reknit-site-paris",
  );
}

function tokenCommand(): Command {
  const command = withKubeconfigFlags(aboutOneSite("token"))
    .summary("store or rotate a site's service account token")
    .description("Copy the token from the chart's Secret, or from a file, to Secrets Manager.")
    .option("-n, --namespace <name>", "the chart's namespace", parseName, "reknit")
    .option("--release <name>", "the chart's release", parseName, "reknit")
    .addOption(
      new Option("--from-file <file>", "read the token from this file, or - for standard input").conflicts([
        "kubeconfig",
        "context",
      ]),
    )
    .action(async (name: string, flags: TokenFlags) =>
      (await import("./sites/token.ts")).saveToken(name, flags),
    );
  return withExamples(command, "reknit site token lyon", "reknit site token lyon --from-file - < token.txt");
}

function checkCommand(): Command {
  return aboutOneSite("check")
    .summary("try every permission with the site's own credentials")
    .description("Try every permission with the site's own credentials. Exits 1 if a needed one is missing.")
    .action(async (name: string, flags: StackFlags) => (await import("./sites/check.ts")).check(name, flags));
}

function listCommand(): Command {
  return new Command("list")
    .description("list the sites")
    .action(async (flags: StackFlags) => (await import("./sites/list.ts")).listSites(flags));
}

function removeCommand(): Command {
  return aboutOneSite("remove")
    .description("stop healing a site, and delete its stored token")
    .action(async (name: string, flags: StackFlags) =>
      (await import("./sites/remove.ts")).removeSite(name, flags),
    );
}

function aboutOneSite(verb: string): Command {
  const name = new Argument("<name>", "the site's name").argParser(parseName);
  return new Command(verb).addArgument(name);
}
