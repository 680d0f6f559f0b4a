import { Command } from "commander";
import { messageOf } from "../../../shared/base/errors.ts";
import { whyLabCannotStart } from "../support.ts";
import type { DemoFlags } from "./live.ts";

// The SDK's notice about future Node versions would land in the middle of the story.
process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] = "true";

const program = new Command("demo")
  .description("Have a kubelet evict a Redis sentinel, and watch Reknit heal the cluster")
  .option("--context <name>", "use this kind or minikube cluster and the official images, instead of the lab")
  .option("--keep", "then leave the cluster and the dashboard up, until Ctrl-C")
  .action(async (flags: DemoFlags) => {
    const obstacle = flags.context === undefined ? whyLabCannotStart() : undefined;
    if (obstacle === undefined) await (await import("./live.ts")).runLiveDemo(flags);
    else await (await import("./recorded.ts")).planRecordedIncident(obstacle, flags.keep);
  });

await program.parseAsync().catch((error: unknown) => program.error(messageOf(error), { exitCode: 2 }));
