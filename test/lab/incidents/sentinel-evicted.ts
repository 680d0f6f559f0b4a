import type { PodSummary } from "../sandbox/pods.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** A default kubelet measures volumes once a minute, and caches the result. */
const evictionDeadlineMs = 300_000;

/** Fills a sentinel's volume past its limit. The kubelet evicts the pod when it next measures. */
export async function overfill(lab: Sandbox, sentinel: PodSummary): Promise<void> {
  await lab.exec(sentinel.name, "head -c 2000000 /dev/zero >/data/filler");
}

/** Waits until the pod has ended, whether or not something has removed it since. */
export async function untilEvicted(lab: Sandbox, sentinel: PodSummary): Promise<void> {
  await lab.untilValue(
    `the kubelet has evicted ${sentinel.name}`,
    async () => (await lab.pods()).find(({ uid }) => uid === sentinel.uid)?.phase,
    (phase) => phase !== "Running",
    evictionDeadlineMs,
  );
}
