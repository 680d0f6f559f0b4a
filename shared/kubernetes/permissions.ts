/** One line of RBAC. After a change, run `npm run chart` and add its row to docs/permissions.md. */
export interface Permission {
  /** Empty for the core group. */
  group: string;
  /** As RBAC spells it, so a subresource follows a slash. */
  resource: string;
  verbs: string[];
  why: string;
  /** The one object that it is limited to. */
  name?: string;
  /** The resource has no namespace, so only a ClusterRole can grant it. */
  clusterScoped?: true;
  /** Reknit heals without it. This names the switch that grants it, under `reconciler` in the chart's values. */
  optional?: "readNodes" | "remoteApproval";
}

function allow(qualified: string, verbs: string[], why: string): Permission {
  const [resource = "", ...group] = qualified.split(".");
  return { group: group.join("."), resource, verbs, why };
}

const follow = ["list", "watch"];

const forwarder: Permission[] = [
  allow("statefulclusters.reknit.dev", follow, "To learn which clusters exist, and see their specs change."),
  allow("pods", follow, "To see a member go, end, start or change readiness."),
  allow("statefulsets.apps", follow, "To see a StatefulSet replaced, emptied or deleted."),
  allow("services", follow, "To see a cluster's Service change or go."),
  allow("persistentvolumeclaims", follow, "To see a cluster's claim change or go."),
];

const reconciler: Permission[] = [
  allow("statefulclusters.reknit.dev", ["get", "list"], "To read a cluster's spec, and list a site's."),
  allow(
    "statefulclusters/status.reknit.dev",
    ["update"],
    "To report findings, and record an intent before a command that can outlive its sender.",
  ),
  allow("pods", ["get", "list"], "To find the members, and tell a dead one from a silent one."),
  allow("pods", ["patch"], "To label Cassandra's seeds and Redis's master."),
  allow("pods", ["delete"], "To remove sentinel pods that have finished."),
  allow(
    "pods/portforward",
    ["get", "create"],
    "To reach a database. The request is a WebSocket GET, for which newer API servers demand create too.",
  ),
  allow("secrets", ["get"], "To log in to a database, with the Secrets that its StatefulCluster names."),
  allow("statefulsets.apps", ["list"], "To know how many members there should be, and which are retired."),
  allow("statefulsets.apps", ["patch", "delete"], "Retention: to stamp a retired revision, then delete it."),
  allow("deployments.apps", ["list"], "To know how many members there should be."),
  ...["cronjobs.batch", "jobs.batch", "daemonsets.apps", "replicasets.apps", "replicationcontrollers"].map(
    (workloads) => allow(workloads, ["list"], "Retention: to keep a claim that one of them names."),
  ),
  allow("persistentvolumeclaims", ["list"], "To tell whether a member has its old volume, and find orphans."),
  allow("persistentvolumeclaims", ["patch", "delete"], "Retention: to stamp an orphan, then delete it."),
  allow("services", ["list", "create"], "To find a cluster's Services, and create those that are missing."),
  allow("services", ["delete"], "To remove those named in cassandra.loadBalancedServices.remove."),
  allow(
    "events",
    ["list"],
    "To learn why the kubelet evicted a pod, and whether a deleted StatefulSet came back.",
  ),
  allow("events", ["create"], "To announce findings and repairs."),
  {
    ...allow(
      "nodes",
      ["list"],
      "To prove that a vanished member's node is up, so that the member is gone. Without it, promoting past one needs approval.",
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
      "To pause, resume and approve from the fleet API. Without it, people do that with their own kubeconfig.",
    ),
    optional: "remoteApproval",
  },
];

/** What each part needs in every namespace that it looks after. `reknit run` is both parts. */
export const permissions = { forwarder, reconciler };

export const namespaceLeaseName = "statefulclusters.reknit.dev";

/** What `reknit run` needs besides, in every namespace that it looks after. RBAC cannot limit `create` to a name. */
export const namespaceLeasePermissions: Permission[] = [
  allow("leases.coordination.k8s.io", ["create"], `To make the namespace's Lease, ${namespaceLeaseName}.`),
  {
    ...allow("leases.coordination.k8s.io", ["get", "patch"], "To hold that Lease, and no other."),
    name: namespaceLeaseName,
  },
];

/** What `reknit run --lease` needs besides, in the Lease's namespace. */
export const leasePermissions: Permission[] = [
  allow("leases.coordination.k8s.io", ["get", "create", "patch"], "To let only one process act at a time."),
];

export function policyRuleOf({ group, resource, verbs, name }: Permission): {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
} {
  return { apiGroups: [group], resources: [resource], ...(name && { resourceNames: [name] }), verbs };
}
