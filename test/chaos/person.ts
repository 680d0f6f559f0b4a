import { setTimeout as sleep } from "node:timers/promises";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import { acknowledgement, unacknowledgedLosses } from "../../shared/reconcile/losses.ts";
import { profiles } from "./engines.ts";
import type { Loss } from "./judge/losses.ts";
import { look, statusOf } from "./recovery.ts";
import type { Subject } from "./subject.ts";

const betweenLooksMs = 700;
const mostMends = 3;
/** How long after the cluster is whole a loss may still be reported. */
const reportMs = 8000;

/** Plays the person on call: approves each plan that waits, and failing that, mends the cluster by hand. */
export async function attend(subject: Subject, say: (text: string) => void) {
  const losses: Loss[] = [];
  const approved = new Set<string>();
  const waitMs = profiles[subject.engine].stepMs;
  let [mends, mendAt] = [0, 0];
  for (let amiss = await look(subject); amiss !== undefined; amiss = await look(subject)) {
    const plan = await waitingPlan(subject);
    if (plan && !approved.has(plan.id) && approved.size < 5) {
      say(`approving: ${plan.actions.map(({ verb, target }) => `${verb} ${target.name}`).join(", ")}`);
      await edit(subject, { approvedPlan: plan.id });
      approved.add(plan.id);
      mendAt = Date.now() + waitMs;
    } else if (Date.now() > mendAt) {
      if (++mends > mostMends) throw new Error(`${subject.name} could not be mended by hand: ${amiss}`);
      await edit(subject, { paused: true });
      losses.push(...(await subject.mendByHand()));
      await edit(subject, { paused: false });
      mendAt = Date.now() + waitMs;
    }
    await sleep(betweenLooksMs);
  }
  return { losses, approvals: approved.size, mendsByHand: mends };
}

/** Acknowledges the losses that Reknit reports, and gives what it said. If one is `expected`, it waits a while for it. */
export async function acknowledgeLosses(subject: Subject, { expected }: { expected: boolean }) {
  const { lab, resource: name } = subject;
  if (!name) return [];
  const deadline = Date.now() + (expected ? reportMs : 0);
  const cluster = await lab.until("a loss is reported, or none is due", async () => {
    const read = await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name });
    return read && (unacknowledgedLosses(read).length > 0 || Date.now() >= deadline) && read;
  });
  const reported = unacknowledgedLosses(cluster);
  if (reported.length > 0) await edit(subject, acknowledgement(cluster));
  return reported.map(({ severity, message }) => `${severity}: ${message}`);
}

export async function waitingPlan(subject: Subject) {
  if (!subject.resource) return undefined;
  const [status] = await subject.lab.until("the status is read", async () => [await statusOf(subject)]);
  return status?.concerns?.find(({ pendingPlan }) => pendingPlan)?.pendingPlan;
}

async function edit({ lab, resource: name }: Subject, spec: object) {
  if (!name) return;
  await lab.until("the spec is edited", () =>
    lab.kubernetes.patch(statefulClusters, { namespace: lab.namespace, name }, { spec }),
  );
}
