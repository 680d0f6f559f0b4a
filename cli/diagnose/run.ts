import { diagnoseSite } from "../../shared/inspect/diagnose/diagnose-site.ts";
import { couldNotBeChecked, hasSomethingToReport } from "../../shared/inspect/diagnose/diagnosis.ts";
import { exitCodes } from "../command.ts";
import type { ScopeFlags } from "../flags/scope.ts";
import { diagnosisPage } from "../output/diagnosis.ts";
import { remark } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { inScope } from "../scope.ts";

export async function diagnose(files: string[], flags: ScopeFlags): Promise<void> {
  await inScope(files, flags, async (scope) => {
    const clusters = await diagnoseSite({ ...scope, now: Date.now, warn: remark });
    if (clusters.length === 0)
      remark(`No StatefulCluster, and no database that Reknit recognises, ${scope.where}.`);
    if (clusters.some(hasSomethingToReport)) process.exitCode = exitCodes.findings;
    if (clusters.some(couldNotBeChecked)) process.exitCode = exitCodes.failure;
    print(flags.output, { clusters }, (screen) => diagnosisPage(screen, clusters));
  });
}
