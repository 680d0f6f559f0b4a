import { Command, Option } from "commander";
import * as z from "zod";
import { defaultKeptConnections } from "../shared/model/limits.ts";
import { dnsLabelSchema, objectNameSchema } from "../shared/model/names.ts";
import { withExamples } from "./command.ts";
import { parseCount, parsedBy, parseName, repeated } from "./flags/parsers.ts";
import { type ListenAddress, listenSchema, type WatchFlags, withWatchFlags } from "./flags/watch.ts";
import { createLog } from "./logs.ts";
import type { AlertFlags } from "./run/alerts.ts";
import type { StoreFlags } from "./run/store.ts";
import type { TargetFlags } from "./run/targets.ts";
import { stopRequested } from "./signals.ts";

interface RunFlags extends Omit<WatchFlags, "context">, TargetFlags, AlertFlags, StoreFlags {
  tokenFile?: string;
  signIn?: string;
  keepConnections: number;
  advertise?: ListenAddress;
}

const leaseSchema = z
  .string()
  .regex(/^[^/]+\/[^/]+$/, "must be NAMESPACE/NAME")
  .transform((text) => ({ namespace: text.split("/")[0], name: text.split("/")[1] }))
  .pipe(z.object({ namespace: dnsLabelSchema, name: objectNameSchema }));

const addressSchema = z
  .string()
  .transform((text) => (/^\d+$/.test(text) ? `127.0.0.1:${text}` : text))
  .pipe(listenSchema);

export function runCommand(): Command {
  const contexts = new Option(
    "--context <name>",
    "the kubeconfig context to use; repeat it for more sites",
  ).argParser(repeated(String));
  const command = withWatchFlags(new Command("run"), contexts)
    .description("watch and heal clusters from this process, with no AWS")
    .option(
      "--site <name>",
      `each context's name in events and the journal (default: "local", or with several, the context's)`,
      repeated(parseName),
    )
    .addOption(
      new Option("--listen [[host:]port]", "serve the dashboard and the API here")
        .preset("127.0.0.1:8080")
        .argParser(parsedBy(addressSchema)),
    )
    .option(
      "--token-file <file>",
      "with --listen: where to write the token that signs in (default: a file that the log names)",
    )
    .option("--sign-in <file>", "with --listen: let people sign in through the OpenID provider in this file")
    .option(
      "--journal <file>",
      "append each plan and outcome to this JSON Lines file, and keep tokens and alerts beside it",
    )
    .option(
      "--journal-megabytes <count>",
      "move the journal to FILE.old at this size",
      parseCount(1_000_000),
      64,
    )
    .option(
      "--keep-connections <count>",
      "keep up to this many connections to each site's databases, and watch over them between passes",
      parseCount(100_000, 0),
      defaultKeptConnections,
    )
    .option("--alerts <file>", "send alerts to the sinks in this file")
    .option(
      "--alerts-state <file>",
      "keep open and unsent alerts in this file, so that they outlast a restart",
    )
    .option(
      "--lease <namespace/name>",
      "act only while holding this Lease too, so that replicas that share it hand over as one",
      parsedBy(leaseSchema),
    )
    .addOption(
      new Option(
        "--store",
        "with --lease: keep history, alerts and tokens in the Secrets that the chart makes",
      ).conflicts(["journal", "alertsState", "tokenFile"]),
    )
    .option(
      "--advertise <host:port>",
      "with --store: where the other replicas reach this one's --listen",
      parsedBy(listenSchema),
    )
    .action(run);
  return withExamples(
    command,
    "reknit run -n shop --journal reknit.jsonl",
    "reknit run --context paris --context lyon --listen",
    "reknit run --context staging --metrics-listen 127.0.0.1:9090 -o json",
  );
}

async function run(flags: RunFlags): Promise<void> {
  if (flags.tokenFile && !flags.listen) throw new Error("--token-file needs --listen.");
  if (flags.signIn && !flags.listen) throw new Error("--sign-in needs --listen.");
  if (Boolean(flags.advertise) !== Boolean(flags.store && flags.listen))
    throw new Error("--advertise goes with both --store and --listen, and those two together need it.");
  const [{ targetsOf }, { startReknit }] = await Promise.all([
    import("./run/targets.ts"),
    import("./run/start.ts"),
  ]);
  const targets = await targetsOf(flags);
  const log = createLog(flags.output);
  const stopping = stopRequested();
  const reknit = await startReknit({ ...flags, targets, log });
  try {
    await Promise.race([reknit.synced, stopping]);
    await stopping;
    log.info("Stopping once the running passes end");
  } finally {
    await reknit.stop();
  }
}
