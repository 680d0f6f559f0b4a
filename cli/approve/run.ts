import { exitCodes } from "../command.ts";
import type { ScopeFlags } from "../flags/scope.ts";
import { line, page, remark } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { terminalPrompt } from "../prompt.ts";
import { inLiveScope } from "../scope.ts";
import { type ApprovalFlags, approvePlan } from "./approval.ts";

export async function approve(name: string, flags: ScopeFlags & ApprovalFlags): Promise<void> {
  const prompt = terminalPrompt(flags);
  const approval = await inLiveScope(flags, (scope) => approvePlan(scope, name, flags, prompt));
  if (!approval) {
    process.exitCode = exitCodes.findings;
    return remark("Not approved.");
  }
  const { namespace, plan } = approval;
  const done = `Approved plan ${plan.id}. To follow it: reknit status ${approval.name} -n ${namespace}`;
  print(flags.output, approval, () => page([line(prompt.screen, [done])]));
}
