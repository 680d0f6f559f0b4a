import { engineNamed } from "../../shared/engines/all.ts";
import { lastReportOf } from "../../shared/inspect/diagnose/last-report.ts";
import { movableIn } from "../../shared/inspect/diagnose/movable.ts";
import type { StatefulCluster } from "../../shared/kubernetes/resources.ts";
import { readCluster } from "../clusters.ts";
import { exitCodes } from "../command.ts";
import type { ScopeFlags } from "../flags/scope.ts";
import { headline, memberTable } from "../output/parts.ts";
import { line, page, remark } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { type Prompt, terminalPrompt } from "../prompt.ts";
import { inLiveScope } from "../scope.ts";
import { stopRequested } from "../signals.ts";
import { askAndFollow } from "./follow.ts";

export interface SwitchoverFlags {
  to?: string;
  yes?: boolean;
}

export async function switchover(given: string, flags: ScopeFlags & SwitchoverFlags): Promise<void> {
  const prompt = terminalPrompt(flags);
  await inLiveScope(flags, async (scope) => {
    const cluster = await readCluster(scope, given);
    if (!(await consents(cluster, flags, prompt))) {
      process.exitCode = exitCodes.findings;
      return remark("Nothing was moved.");
    }
    const by = await scope.user?.();
    const stop = new AbortController();
    void stopRequested().then(() => stop.abort());
    const ended = await askAndFollow(scope.kubernetes, cluster, { to: flags.to, by, signal: stop.signal });
    const { namespace, name } = cluster.metadata;
    const { state, message } = ended;
    print(flags.output, { namespace, name, switchover: ended }, (screen) =>
      state === "Done" ? page([line(screen, [message])]) : "",
    );
    if (state === "Failed") throw new Error(message);
    if (state !== "Refused") return;
    process.exitCode = exitCodes.findings;
    remark(`Refused, and nothing was changed: ${message}`);
  });
}

/** Shows what would move, and asks. */
export async function consents(
  cluster: StatefulCluster,
  { to, yes }: SwitchoverFlags,
  { screen, show, confirm }: Prompt,
): Promise<boolean> {
  const report = lastReportOf(cluster);
  const movable = movableIn(report, engineNamed(report.engine));
  if (!movable)
    throw new Error(`${report.namespace}/${report.name} has no master or primary that Reknit can move.`);
  if (movable.isSharded && to === undefined)
    throw new Error(
      `Each shard has its own ${movable.role}. Name the one to take over with --to: ${movable.candidates.join(", ")}.`,
    );
  if (yes) return true;
  const from = movable.leader === undefined ? "" : ` from ${movable.leader}`;
  const move = `This moves the ${movable.role}${from} to ${to ?? "a member that Reknit chooses"}. Writes stop for a moment, and none is lost.`;
  show(`${page(headline(screen, report), memberTable(screen, report.members), [line(screen, [move])])}\n`);
  if (!confirm) throw new Error("There is no terminal to ask on. To switch over, pass --yes.");
  return confirm("Switch over? [y/N] ");
}
