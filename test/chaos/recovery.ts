import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/base/errors.ts";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import type { Platform } from "./faults/platform.ts";
import { verdictOn } from "./judge/alerting.ts";
import type { Ending } from "./judge/tally.ts";
import type { Pager } from "./pager.ts";
import type { Subject } from "./subject.ts";

const betweenLooksMs = 700;
const longestLookMs = 8000;

export interface Recovery {
  ending: Ending;
  ms: number;
  amiss?: string;
}

/** What is amiss, or nothing if it is whole. */
export function look(subject: Subject): Promise<string | undefined> {
  const amiss = subject.whole().then(
    () => undefined,
    (error: unknown) => messageOf(error).split("\n")[0],
  );
  return Promise.race([amiss, sleep(longestLookMs, "a server does not answer", { ref: false })]);
}

export async function statusOf({ lab, resource }: Subject) {
  return (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: resource! }))?.status;
}

/** Watches a managed cluster from the end of its faults, until it is whole or plainly left broken. */
export async function watchManaged(
  subject: Subject,
  { pager, platform }: { pager: Pager; platform: Platform },
) {
  const started = Date.now();
  let askingSince = Infinity;

  async function watch(undisturbedSince = Infinity): Promise<Recovery> {
    for (; ; await sleep(betweenLooksMs)) {
      const amiss = await look(subject);
      const ms = Date.now() - started;
      if (amiss === undefined) return { ending: "whole", ms };
      const alerts = pager.open(subject.lab.namespace);
      const asks = alerts.length > 0 && (await asksForPerson(subject));
      askingSince = asks ? Math.min(askingSince, Date.now()) : Infinity;
      const [askingMs, undisturbedMs] = [Date.now() - askingSince, Date.now() - undisturbedSince];
      const verdict = verdictOn({ forMs: ms, askingMs, undisturbedMs, alerts });
      if (verdict === "alerted" || verdict === "silent") return { ending: verdict, ms, amiss };
      // Each start of Reknit puts its next sweep off by a minute.
      if (verdict === "overdue" && undisturbedSince === Infinity)
        return platform.undisturbed(() => watch(Date.now()));
    }
  }
  return watch();
}

/** Nothing pages for the twin, so the person comes after a fixed time. */
export async function watchTwin(twin: Subject, timeoutMs: number): Promise<Recovery> {
  const started = Date.now();
  for (; ; await sleep(betweenLooksMs)) {
    const amiss = await look(twin);
    const ms = Date.now() - started;
    if (amiss === undefined) return { ending: "whole", ms };
    if (ms > timeoutMs) return { ending: "unwatched", ms, amiss };
  }
}

async function asksForPerson(subject: Subject) {
  const status = await statusOf(subject).catch(() => undefined);
  return status?.conditions?.some((one) => one.type === "NeedsAttention" && one.status === "True");
}
