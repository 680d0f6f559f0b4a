import { counted } from "../../shared/inspect/timeline/wording.ts";
import { exitCodes } from "../command.ts";
import type { ScopeFlags } from "../flags/scope.ts";
import { line, page, remark } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { terminalPrompt } from "../prompt.ts";
import { inLiveScope } from "../scope.ts";
import { acknowledgeLosses, type AcknowledgementFlags } from "./acknowledgement.ts";

export async function acknowledge(name: string, flags: ScopeFlags & AcknowledgementFlags): Promise<void> {
  const prompt = terminalPrompt(flags);
  const done = await inLiveScope(flags, (scope) => acknowledgeLosses(scope, name, flags, prompt));
  if (!done) {
    process.exitCode = exitCodes.findings;
    return remark("Not acknowledged.");
  }
  const told = `Acknowledged ${counted(done.losses.length, "loss", "losses")} of ${done.namespace}/${done.name}.`;
  print(flags.output, done, (screen) => page([line(screen, [told])]));
}
