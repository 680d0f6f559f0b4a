import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { formatKey } from "../../../../shared/model/names.ts";
import { startLabReknit } from "../../aws/reknit.ts";
import { waiting } from "../../until.ts";
import { chapter, say, tell } from "../print.ts";
import type { CleanUp, Ending } from "../run.ts";
import { timeline } from "../timeline.ts";
import { menuOf, showMenu } from "./menu.ts";
import { isWhole } from "./outcome.ts";
import { startSimulatedSite } from "./site.ts";

/** The demo for any machine that has Node. It ends when the user quits. */
export async function tellSimulatedStory(keep: boolean, cleanUps: CleanUp[]): Promise<Ending> {
  chapter("1. Start a simulated site");
  say(
    "The site is simulated: Kubernetes, Redis and Sentinel are models in this process, and no container runs.",
  );
  say(
    "Reknit is real: its forwarder, functions, lock and dashboard, on local stand-ins for SQS and DynamoDB.",
  );
  const folder = await mkdtemp(join(tmpdir(), "reknit-demo-"));
  cleanUps.push(() => rm(folder, { recursive: true }));
  const site = await startSimulatedSite();
  cleanUps.push(async () => site.close());
  const [kubeconfig, tokenFile] = [join(folder, "kubeconfig"), join(folder, "token")];
  await writeFile(kubeconfig, site.kubeconfig);

  chapter(
    "2. Start Reknit, and let it form a Redis cluster from three blank servers and three blank sentinels",
  );
  let narrating = false;
  const onStep = timeline(({ actor, text, seconds }) => narrating && tell(actor, text, seconds));
  const options = { backend: "aws", site: site.key.site, onStep, dashboard: { tokenFile } } as const;
  const reknit = await startLabReknit({ kubeconfig, namespace: site.key.namespace }, options);
  cleanUps.push(() => reknit.stop());
  const { until } = waiting(async () => JSON.stringify(site.status().findings));
  await until("Reknit has formed the cluster", () => isWhole(site) && site.orders().kept);
  tell("redis", `${site.master()} is the master, and a client writes four orders a second`);

  chapter("3. Evict a sentinel");
  const api = { url: reknit.dashboardUrl!, token: (await readFile(tokenFile, "utf8")).trim() };
  const menu = menuOf(site, api);
  narrating = true;
  await menu.get("1")!.run();

  chapter("4. Your turn, on the simulated site");
  say(`Dashboard:  ${api.url}/clusters/${formatKey(site.key)}`);
  say(`Sign in with the token:  ${api.token}\n`);
  showMenu(menu);
  const prompt = () => say("\nType a choice and press Enter. ? lists them again.");
  prompt();
  // Not in a terminal's raw mode, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false });
  cleanUps.push(async () => lines.close());
  for await (const line of lines) {
    const key = line.trim().toLowerCase();
    if (key === "q") return "clean up";
    await (menu.get(key) ?? { run: () => showMenu(menu) }).run();
    prompt();
  }
  if (keep) return "stay up";
  say("The input has ended, so the demo ends too. To leave the dashboard up, add: -- --keep");
  return "clean up";
}
