import { execaNode } from "execa";
import { projectFolder } from "../paths.ts";
import { chapter, say } from "./print.ts";

const recording = "events/incidents/sentinel-evicted.jsonl";

/** With no cluster to break, today's code plans the incident as it was recorded in the lab. */
export async function planRecordedIncident(obstacle: string, keep = false): Promise<void> {
  say(`The live demo cannot start here: ${obstacle}.`);
  if (keep) say("So there is no cluster to keep, and no dashboard.");
  say("To run it on kind or minikube: npm run demo -- --context kind-kind");
  chapter(`Planning the recorded incident instead: reknit replay ${recording}`);
  await execaNode("cli/reknit.ts", ["replay", recording], {
    cwd: projectFolder,
    nodeOptions: ["--import=tsx"],
    stdio: "inherit",
  });
}
