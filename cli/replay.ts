import { Command } from "commander";
import { exitCodes, outputOption, withExamples } from "./command.ts";
import { tableOption, withFilterFlags, withTimeFlags } from "./flags/filter.ts";
import { ignoringKubeconfigFlags } from "./flags/kubeconfig.ts";
import { parseCount, repeated } from "./flags/parsers.ts";
import { queueUrlPrefixOption } from "./flags/stack.ts";
import type { ReplayFlags } from "./replay/run.ts";
import { clearEcho } from "./signals.ts";

export function replayCommand(): Command {
  const command = new Command("replay")
    .summary("plan recorded passes again with today's code, and show what differs")
    .description(
      "Show what Reknit saw, decided and did, plan each pass again with today's code, and show what differs. " +
        "It needs no cluster and changes nothing, unless told to --send. Exits 1 if a pass differs.",
    )
    .argument("[file...]", "a journal, a recording, kubectl get --watch -o json output, or -")
    .addOption(tableOption());
  withFilterFlags(command, "only this site; also the site of a watch stream");
  withTimeFlags(command)
    .option("--set <field=value>", "plan with this change to the spec; repeat it for more", repeated(String))
    .option("--diff", "show only the passes that differ")
    .option("--compare-wording", "also count a reworded message, reason or summary as a difference")
    .option("--ignore-wording", "compare only decisions, which is the default")
    .option("--html <file>", "also write the timeline as one self-contained page")
    .addOption(outputOption())
    .option("--send", "send the events that are shown to the functions' queues")
    .option("--rate <count>", "with --send, at most this many events a second", parseCount(1000), 10)
    .addOption(queueUrlPrefixOption())
    .action(run);
  return withExamples(
    ignoringKubeconfigFlags(command),
    "reknit replay reknit.jsonl --cluster shop/cache --since 12h --html last-night.html",
    "reknit replay reknit.jsonl --diff --set retention.revisionHistoryLimit=1",
    "reknit replay --table reknit --cluster paris/shop/cache --since 2026-03-01T02:00Z",
    "kubectl get pods --watch --output-watch-events -o json | reknit replay cache.yaml -",
  );
}

async function run(files: string[], flags: ReplayFlags): Promise<void> {
  const { replay } = await import("./replay/run.ts");
  if (files.includes("-") && !process.stdin.isTTY && !flags.send) process.once("SIGINT", finishTheStream);
  const { different } = await replay(files, flags);
  if (different > 0) process.exitCode ??= exitCodes.findings;
}

/** Ctrl-C is how a live stream is ended, and it ends the writer of the pipe too. The summary and the page still follow. */
function finishTheStream(): void {
  clearEcho();
  process.stderr.write("Interrupted: finishing what was read. Press Ctrl-C again to stop at once.\n");
  process.exitCode = exitCodes.failure;
}
