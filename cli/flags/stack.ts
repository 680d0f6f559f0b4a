import { Command, Option } from "commander";
import * as z from "zod";
import { outputOption } from "../command.ts";
import type { Format } from "../output/structured.ts";
import { parsedBy } from "./parsers.ts";

export interface StackFlags {
  stack: string;
  region?: string;
  output: Format;
}

const stackSchema = z.string().regex(/^[a-z][a-z0-9-]{2,63}$/, "must be a stack's name, such as reknit");
const regionSchema = z.string().regex(/^[a-z]+(-[a-z]+)+-\d+$/, "must be a region, such as eu-west-1");

/** A command whose subcommands each work on the AWS stack. */
export function stackCommand(name: string, description: string, subcommands: Command[]): Command {
  const command = new Command(name).description(description);
  for (const subcommand of subcommands) command.addCommand(withStackFlags(subcommand));
  return command;
}

export function withStackFlags(command: Command): Command {
  return command
    .addOption(
      new Option("--stack <name>", "the stack's name")
        .env("REKNIT_STACK")
        .argParser(parsedBy(stackSchema))
        .default("reknit"),
    )
    .option("--region <name>", "the stack's region (default: the AWS profile's)", parsedBy(regionSchema))
    .addOption(outputOption());
}

/** A command about a site, with the flags that this one was given to find the stack. */
export function siteCommandLine(verb: string, site: string, { stack, region }: StackFlags): string {
  const flags = [...(stack === "reknit" ? [] : ["--stack", stack]), ...(region ? ["--region", region] : [])];
  return ["reknit site", verb, site, ...flags].join(" ");
}

export const examplePrefix = "https://sqs.eu-west-1.amazonaws.com/111122223333/reknit-";
const prefixSchema = z
  .string()
  .regex(
    /^https?:\/\/[^\s/@]+\/\d+\/[\w-]*$/,
    `must be a queue's URL up to its function, as ${examplePrefix}`,
  );

export function queueUrlPrefixOption(): Option {
  return new Option("--queue-url-prefix <url>", "what the URLs of the four queues start with")
    .env("REKNIT_QUEUE_URL_PREFIX")
    .argParser(parsedBy(prefixSchema));
}

/** The queues' region wins over AWS_REGION, which EKS sets to the site's own. */
export function regionIn(urlPrefix: string): string | undefined {
  return /^sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(new URL(urlPrefix).hostname)?.[1];
}
