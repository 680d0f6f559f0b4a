import { problemSchema } from "../../../../functions/api/problem.ts";
import { formatKey } from "../../../../shared/model/names.ts";
import { say, tell } from "../print.ts";
import { settled, tellOutcome, waitingPlan } from "./outcome.ts";
import type { SimulatedSite } from "./site.ts";

export interface Api {
  url: string;
  token: string;
}

interface Choice {
  label: string;
  run(): void | Promise<void>;
}

/** What the user can type, by its key. */
export function menuOf(site: SimulatedSite, api: Api): Map<string, Choice> {
  let mode = "heal";

  const fault = (
    label: string,
    victims: () => (string | undefined)[],
    what: string,
    strike: (pod: string) => void,
  ): Choice => ({
    label,
    async run() {
      const pods = victims().filter((pod) => pod !== undefined);
      if (pods.length === 0) return say("No such pod runs now. Type s to see why.");
      for (const pod of pods) {
        tell("fault", `${pod} ${what}`);
        strike(pod);
      }
      await settled(site);
      tellOutcome(site);
    },
  });

  /** Through the API, as the dashboard's button does. */
  async function approve(): Promise<void> {
    const plan = waitingPlan(site);
    if (!plan) return say("No plan waits for approval. Type 5 for a fault that needs one.");
    tell("you", `approve the plan ${plan.id}`);
    const response = await fetch(`${api.url}/v1/clusters/${formatKey(site.key)}/approve`, {
      method: "POST",
      headers: { authorization: `Bearer ${api.token}`, "content-type": "application/json" },
      body: JSON.stringify({ plan: plan.id }),
    });
    if (!response.ok) return say(problemSchema.parse(await response.json()).error.message);
    await settled(site, plan.id);
    tellOutcome(site);
  }

  function changeMode(): void {
    mode = mode === "heal" ? "approve" : "heal";
    site.edit({ mode });
    const meaning =
      mode === "heal" ? "Only a repair that may lose data waits for you." : "Every repair waits for you.";
    tell("you", `set spec.mode to ${mode}. ${meaning}`);
  }

  const master = () => [site.master()];
  return new Map<string, Choice>([
    ["1", fault("Evict a sentinel", () => [site.sentinels()[0]], "is evicted", site.evict)],
    ["2", fault("Delete the master's pod", master, "is deleted", site.deletePod)],
    ["3", fault("Delete a replica's pod", () => [site.replicas()[0]], "is deleted", site.deletePod)],
    ["4", fault("Delete every sentinel's pod", site.sentinels, "is deleted", site.deletePod)],
    [
      "5",
      fault(
        "Crash the master, so that it comes back empty. The repair needs your approval.",
        master,
        "crashes, comes back empty, and takes a write",
        site.crash,
      ),
    ],
    ["a", { label: "Approve the plan that waits", run: approve }],
    ["m", { label: "Change between the modes heal and approve", run: changeMode }],
    ["s", { label: "Show the status", run: () => tellOutcome(site) }],
  ]);
}

export function showMenu(menu: Map<string, Choice>): void {
  for (const [key, { label }] of menu) say(`  ${key}  ${label}`);
  say("  q  Quit");
}
