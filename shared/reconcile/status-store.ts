import { hasStatus, Stale } from "../base/errors.ts";
import { sameJson } from "../base/json.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import { type StatefulCluster, statefulClusters } from "../kubernetes/resources.ts";
import type { ClusterStatus } from "../model/status.ts";
import { newFindings } from "./status.ts";

type Change = (status: ClusterStatus) => ClusterStatus;

/** One pass's writes to a StatefulCluster's status. They go one at a time, and only if they change it. */
export interface StatusStore {
  current(): ClusterStatus;
  /** Rejects with Stale if anyone else has changed the object since the pass read it. */
  write(change: Change): Promise<void>;
  /**
   * For the closing report, which no action depends on: after a conflict it is laid over the newer status.
   * It is dropped if that has a new page. This pass has then outlived its lock, and may have looked before the fault.
   */
  report(change: Change): Promise<void>;
}

export function statusStore(kubernetes: Kubernetes, namespace: string, read: StatefulCluster): StatusStore {
  const ref = { namespace, name: read.metadata.name };
  let latest = read;
  let lastWrite: Promise<unknown> = Promise.resolve();

  async function writeNow(change: Change): Promise<void> {
    const status = change(latest.status);
    if (sameJson(status, latest.status)) return;
    try {
      latest = await kubernetes.replaceStatus(
        statefulClusters,
        { ...ref, resourceVersion: latest.metadata.resourceVersion },
        status,
      );
    } catch (error) {
      throw hasStatus(error, 404, 409) ? new Stale("the StatefulCluster changed during the pass") : error;
    }
  }

  function write(change: Change): Promise<void> {
    const writing = lastWrite.then(() => writeNow(change));
    lastWrite = writing.catch(() => undefined);
    return writing;
  }

  async function report(change: Change): Promise<void> {
    try {
      await write(change);
    } catch (error) {
      if (!(error instanceof Stale)) throw error;
      const newer = await kubernetes.get(statefulClusters, ref);
      if (newer?.metadata.uid !== read.metadata.uid) return;
      const isOvertaken = newFindings(latest.status, newer.status).some(
        ({ severity }) => severity === "critical",
      );
      latest = newer;
      if (!isOvertaken) await write(change);
    }
  }

  return { current: () => latest.status, write, report };
}
