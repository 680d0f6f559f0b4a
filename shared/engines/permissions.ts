import { allow, type Permission } from "../kubernetes/permissions.ts";
import { engines } from "./all.ts";

const follow = ["list", "watch"];

const forwarder: Permission[] = [
  allow("statefulclusters.reknit.dev", follow, "To learn which clusters exist, and see their specs change."),
  allow("pods", follow, "To see a member go, end, start or change readiness."),
  allow("statefulsets.apps", follow, "To see a StatefulSet replaced, emptied or deleted."),
  allow("services", follow, "To see a cluster's Service change or go."),
  allow("persistentvolumeclaims", follow, "To see a cluster's claim change or go."),
  {
    ...allow("nodes", follow, "To see at once that a member's node is being drained, or is dead."),
    clusterScoped: true,
    optional: "readNodes",
  },
];

const reconciler: Permission[] = [
  allow("statefulclusters.reknit.dev", ["get", "list"], "To read a cluster's spec, and list a site's."),
  allow(
    "statefulclusters/status.reknit.dev",
    ["update"],
    "To report findings, and record an intent before a command that can outlive its sender.",
  ),
  allow("pods", ["get", "list"], "To find the members, and tell a dead one from a silent one."),
  allow(
    "pods/portforward",
    ["get", "create"],
    "To reach a database. The request is a WebSocket GET, for which newer API servers require create too.",
  ),
  allow("secrets", ["get"], "To log in to a database, with the Secrets that its StatefulCluster names."),
  allow("statefulsets.apps", ["list"], "To know how many members there should be, and which are retired."),
  allow("statefulsets.apps", ["patch", "delete"], "Retention: to stamp a retired revision, then delete it."),
  allow("deployments.apps", ["list"], "To know how many members there should be."),
  allow("poddisruptionbudgets.policy", ["list"], "The audit: to tell what a drain would do."),
  ...["cronjobs.batch", "jobs.batch", "daemonsets.apps", "replicasets.apps", "replicationcontrollers"].map(
    (workloads) => allow(workloads, ["list"], "Retention: to keep a claim that one of them names."),
  ),
  allow("persistentvolumeclaims", ["list"], "To tell whether a member has its old volume, and find orphans."),
  allow("persistentvolumeclaims", ["patch", "delete"], "Retention: to stamp an orphan, then delete it."),
  allow("services", ["list", "create"], "To find a cluster's Services, and create those that are missing."),
  allow(
    "events",
    ["list"],
    "To learn why the kubelet evicted a pod, and whether a deleted StatefulSet came back.",
  ),
  allow("events", ["create"], "To announce findings and repairs."),
  {
    ...allow(
      "nodes",
      ["get", "list"],
      "To see that a member's node is being drained or is dead, and to prove that a vanished member is gone.",
    ),
    clusterScoped: true,
    optional: "readNodes",
  },
  {
    ...allow(
      "persistentvolumes",
      ["get"],
      "Retention: to tell whether a deleted claim's volume was left behind.",
    ),
    clusterScoped: true,
    optional: "readNodes",
  },
  {
    ...allow(
      "statefulclusters.reknit.dev",
      ["patch", "approve"],
      "To pause, resume, approve and switch over from the fleet API. Without it, people do that with their own kubeconfig.",
    ),
    optional: "remoteApproval",
  },
];

/** Engines that need the same thing share one line, which gives the reason of each. */
function engineLines(): Permission[] {
  const lines = new Map<string, Permission>();
  for (const { title, permissions: own = [] } of Object.values(engines))
    for (const { why, ...grant } of own) {
      const key = JSON.stringify(grant);
      lines.set(key, { ...grant, why: `${lines.get(key)?.why ?? ""} ${title}: ${why}`.trim() });
    }
  return [...lines.values()];
}

/** What each part needs in every namespace that it looks after. `reknit run` is both parts. */
export const permissions = { forwarder, reconciler: [...reconciler, ...engineLines()] };
