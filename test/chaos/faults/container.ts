import { processesOf } from "../../lab/machine/cgroups.ts";
import type { PodSummary } from "../../lab/sandbox/pods.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";

/** The pod's running container, whose processes are found through the lab's own cgroups. */
export function containerOf(lab: Sandbox, { name }: PodSummary) {
  return lab.until(`${name} has a running container`, async () => {
    const { status } = await lab.core.readNamespacedPod({ namespace: lab.namespace, name });
    const id = status?.containerStatuses?.[0]?.containerID?.split("://")[1] ?? "none";
    const [pid] = await processesOf(id);
    return pid !== undefined && { id, pid };
  });
}

export async function signalAll(container: { id: string }, signal: "SIGSTOP" | "SIGCONT" | "SIGKILL") {
  for (const pid of await processesOf(container.id)) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      // Killing a container's first process takes the others with it.
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  }
}
