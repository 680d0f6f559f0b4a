import { Command, Option } from "commander";
import { messageOf } from "../../../shared/base/errors.ts";
import { whyLabCannotStart } from "../support.ts";
import type { DemoFlags } from "./live.ts";
import { say } from "./print.ts";
import { runDemo } from "./run.ts";

// The SDK's notice about future Node versions would land in the middle of the story.
process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] = "true";

const program = new Command("demo")
  .description("Have a Redis sentinel evicted, and watch Reknit heal the cluster")
  .option("--context <name>", "use this kind or minikube cluster and the official images, instead of the lab")
  .addOption(
    new Option("--simulated", "use a simulated site, even where the lab can start").conflicts("context"),
  )
  .option("--keep", "then leave the cluster and the dashboard up, until Ctrl-C", false)
  .action(async (flags: DemoFlags & { simulated?: boolean }) => {
    const obstacle = flags.context === undefined && !flags.simulated ? whyLabCannotStart() : undefined;
    if (obstacle === undefined && !flags.simulated) {
      const { tellLiveStory } = await import("./live.ts");
      return runDemo((cleanUps) => tellLiveStory(flags, cleanUps));
    }
    if (obstacle !== undefined) say(`No real Kubernetes can start here: ${obstacle}.`);
    say("To run the demo on kind or minikube: npm run demo -- --context kind-kind");
    const { tellSimulatedStory } = await import("./simulated/story.ts");
    return runDemo((cleanUps) => tellSimulatedStory(flags.keep, cleanUps));
  });

await program.parseAsync().catch((error: unknown) => program.error(messageOf(error), { exitCode: 2 }));
