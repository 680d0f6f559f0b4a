import type { PodSummary } from "../sandbox/pods.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { holdFile, pidFile } from "./manifests.ts";

async function podNamed(lab: Sandbox, pod: string): Promise<PodSummary | undefined> {
  return (await lab.pods()).find(({ name }) => name === pod);
}

/** Deletes the pod, and waits until another has its name. */
export async function replacePod(lab: Sandbox, pod: string): Promise<void> {
  const old = await podNamed(lab, pod);
  await lab.deletePod(pod);
  await lab.until(
    `${pod} is replaced`,
    async () => ((await podNamed(lab, pod))?.uid ?? old?.uid) !== old?.uid,
  );
}

export async function replacePodAndVolume(lab: Sandbox, pod: string): Promise<void> {
  await lab.core.deleteNamespacedPersistentVolumeClaim({ namespace: lab.namespace, name: `data-${pod}` });
  await replacePod(lab, pod);
}

/** Sends SIGKILL to these servers together, and waits for their containers to restart. `held` stays down until released. */
export async function killServers(lab: Sandbox, pods: string[], held?: string): Promise<void> {
  if (held) await lab.exec(held, ["touch", holdFile]);
  await Promise.all(
    pods.map(async (pod) => {
      const restarts = (await podNamed(lab, pod))?.restarts ?? 0;
      // The container can end before the command has reported back. The restart is the proof.
      await lab.exec(pod, `kill -9 $(cat ${pidFile})`).catch(() => undefined);
      await lab.until(`${pod} restarts`, async () => ((await podNamed(lab, pod))?.restarts ?? 0) > restarts);
    }),
  );
}

export async function release(lab: Sandbox, pod: string): Promise<void> {
  await lab.until(`${pod} is released`, () => lab.exec(pod, ["rm", "-f", holdFile]).then(() => true));
}
